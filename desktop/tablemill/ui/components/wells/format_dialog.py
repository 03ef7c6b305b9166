"""Asks how a column or a measure is to be shown."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal

from PySide6.QtWidgets import QSpinBox, QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DATE_PATTERNS, MOST_DECIMALS, DisplayFormat, Value
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, check_box, open_choice
from tablemill.ui.kit.widgets import configured, label

_AUTOMATIC, _STORED, _NUMBER, _CURRENCY, _PERCENT, _DATE = "Automatic,As stored,Number,Currency,Percent,Date".split(",")
_CURRENCIES = ("€", "$", "£", "¥", "₹", "CHF", "Kč", "zł", "kr")


class FormatDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        subject: str,
        current: DisplayFormat | None,
        then: Callable[[DisplayFormat | None], object],
        is_for_dates: bool = False,
        sample: Value = None,
    ) -> None:
        """`then` gets None for "Automatic"."""
        super().__init__(parent, f"Format of {subject}", "Apply", lambda: then(self._format()))
        self._sample = sample or (datetime(2026, 1, 31, 8, 30) if is_for_dates else Decimal("1234.567"))
        styles = [_AUTOMATIC, _DATE] if is_for_dates else [_AUTOMATIC, _STORED, _NUMBER, _CURRENCY, _PERCENT]
        style = _style_of(current)
        self._style = Choice(
            {name: name for name in styles}, style if style in styles else styles[1 if is_for_dates else 2]
        )
        start = current or DisplayFormat(thousands=True)
        self._currency = open_choice(_CURRENCIES, start.currency or _CURRENCIES[0])
        self._pattern = open_choice(DATE_PATTERNS, start.date or DATE_PATTERNS[1])
        decimals = 2 if start.decimals is None else start.decimals
        self._decimals = configured(QSpinBox(), maximum=MOST_DECIMALS, value=decimals)
        self._thousands = check_box("With a separator", start.thousands)
        self._example = label(role="heading")
        fields = {"Style": self._style, "Sign": self._currency, "Decimals": self._decimals}
        self._form = form({**fields, "Thousands": self._thousands, "Pattern": self._pattern, "Example": self._example})
        self.add(self._form, label("A format changes how values look, and never the values.", "muted"))
        for choice in (self._style, self._currency, self._pattern):
            choice.currentTextChanged.connect(self._show_effect)
        self._decimals.valueChanged.connect(self._show_effect)
        self._thousands.toggled.connect(self._show_effect)
        self._show_effect()

    def _format(self) -> DisplayFormat | None:
        style = self._style.value
        if style in (_AUTOMATIC, _STORED):
            return DisplayFormat() if style == _STORED else None
        if style == _DATE:
            return DisplayFormat(date=self._pattern.currentText().strip().lower())
        currency = self._currency.currentText().strip() * (style == _CURRENCY)
        return DisplayFormat(self._thousands.isChecked(), self._decimals.value(), style == _PERCENT, currency)

    def _show_effect(self) -> None:
        style = self._style.value
        for field in (self._decimals, self._thousands):
            self._form.setRowVisible(field, style in (_NUMBER, _CURRENCY, _PERCENT))
        self._form.setRowVisible(self._currency, style == _CURRENCY)
        self._form.setRowVisible(self._pattern, style == _DATE)
        self._form.setRowVisible(self._example, style != _AUTOMATIC)
        try:
            self._example.setText((self._format() or DisplayFormat()).show(self._sample))
        except InvalidInput:  # It is half typed. Apply explains what is wrong.
            self._example.setText("…")


def _style_of(format: DisplayFormat | None) -> str:
    """Whoever opens the dialog for a column without a format wants one, so "Automatic" is never the first choice."""
    if format is None:
        return ""
    if format.is_for_numbers:
        return _CURRENCY if format.currency else _PERCENT if format.percent else _NUMBER
    return _DATE if format.date else _STORED
