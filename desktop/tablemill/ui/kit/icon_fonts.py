"""Draws icons from the fonts that qtawesome ships.

Its own code is not imported. Through qtpy it sets up every class of Qt, which takes as long as a bare window's start,
and on Windows it installs its fonts for the user. It does not promise where its files are, so its version is held.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap

_FILES = {"ph": "phosphor", "fa5s": "fontawesome5-solid", "mdi6": "materialdesignicons6"}
_GLYPH_SHARE = 0.875  # of the icon's height; the rest is for the glyph's bearings


@cache
def icon_font(prefix: str) -> tuple[QFont, dict[str, str]]:
    """The font, and the hexadecimal code of each of its icons by name."""
    package = find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).with_name("fonts")
    [glyphs], [codes] = (folder.glob(f"{_FILES[prefix]}-*.{suffix}") for suffix in ("ttf", "json"))
    font = QFont(
        QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFontFromData(glyphs.read_bytes()))[0]
    )
    font.setStyleName(QFontDatabase.styles(font.family())[0])
    return font, msgspec.json.decode(codes.read_bytes(), type=dict[str, str])


class FontIcon(QIconEngine):
    def __init__(self, prefix: str, name: str, ink: QColor, disabled_ink: QColor) -> None:
        """It keeps the colour objects themselves, so that it follows a change of theme."""
        super().__init__()
        font, codes = icon_font(prefix)
        self._font, self._glyph = QFont(font), chr(int(codes[name], 16))
        self._ink, self._disabled_ink = ink, disabled_ink

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        self._font.setPixelSize(max(1, round(_GLYPH_SHARE * rect.height())))
        painter.save()
        painter.setFont(self._font)
        painter.setPen(self._disabled_ink if mode == QIcon.Mode.Disabled else self._ink)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._glyph)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        picture = QPixmap(size.expandedTo(QSize(1, 1)))  # a button that is not laid out yet has no height
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            self.paint(painter, picture.rect(), mode, state)
        return picture
