"""Explain and Fix, which hand a problem or a failed job to the assistant."""

from collections.abc import Callable

from PySide6.QtWidgets import QSizePolicy, QWidget

from tablemill.ui.kit.widgets import button


def help_links(ask: Callable[[bool], object]) -> list[QWidget]:
    """`ask` is told whether a fix is wanted."""
    links: list[QWidget] = [
        button("Explain", lambda: ask(False), "quiet", "Have the assistant explain it"),
        button("Fix", lambda: ask(True), "quiet", "Have the assistant propose a fix"),
    ]
    for link in links:
        link.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return links
