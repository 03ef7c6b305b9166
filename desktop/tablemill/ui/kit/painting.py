"""Strokes that hand-painted widgets share. Colours are theme tokens."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter

from tablemill.ui.kit.theme import colour


def draw_text(
    painter: QPainter,
    area: QRect,
    text: str,
    font: QFont,
    token: str,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> int:
    """Draws one line, shortened to fit, and returns its width."""
    painter.setFont(font)
    painter.setPen(colour(token))
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
    return metrics.horizontalAdvance(text)


def draw_number(painter: QPainter, area: QRect, text: str, font: QFont, in_sight: QRect) -> None:
    """Draws it at the right, with an ellipsis where it is out of sight. Cut off, 1,353,220 would read 1,353."""
    seen = QRect(area)
    seen.setLeft(max(area.left(), in_sight.left()))
    seen.setRight(min(area.right(), in_sight.right()))
    if seen.left() > area.left():
        text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideLeft, seen.width())
    draw_text(painter, seen, text, font, "text", Qt.AlignmentFlag.AlignRight)


def fill_rounded(painter: QPainter, area: QRect | QRectF, token: str, radius: float = 5) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(token))
    painter.drawRoundedRect(area, radius, radius)
    painter.restore()


def draw_focus(painter: QPainter, area: QRect, radius: float = 5) -> None:
    """Outlines the area that has the keyboard's focus."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(colour("accent"))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)
    painter.restore()
