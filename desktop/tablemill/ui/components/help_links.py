"""Explain and Fix, which hand a problem or a failed job to the assistant."""

from collections.abc import Callable

from PySide6.QtWidgets import QSizePolicy, QWidget

from tablemill.ui.kit.widgets import button, panel, row


def help_links(ask: Callable[[bool], object]) -> QWidget:
    """`ask` is told whether a fix is wanted."""
    explain = button("Explain", lambda: ask(False), "quiet", "Have the assistant explain it")
    fix = button("Fix", lambda: ask(True), "quiet", "Have the assistant propose a fix")
    links = panel(row(explain, fix, spacing=2))
    links.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return links
