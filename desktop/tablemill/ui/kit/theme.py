"""Light and dark, built from one set of colour tokens."""

import re
import tomllib
from functools import cache
from importlib import resources
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontInfo, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication

if TYPE_CHECKING:
    from qtawesome import IconicFont

RESOURCES = Path(str(resources.files("tablemill_resources")))
THEMES = ("system", "light", "dark")
_TOKENS: dict[str, list[str]] = tomllib.loads((RESOURCES / "colours.toml").read_text(encoding="utf-8"))
_COLOURS = {token: QColor(light) for token, (light, _) in _TOKENS.items()}
_ICON_FONTS = {"ph": "phosphor", "fa5s": "fontawesome5-solid", "mdi6": "materialdesignicons6"}
_TEXT_PIXELS, _LARGEST_TEXT_PIXELS = 13, 20
_PALETTE = {
    "surface": ["Window", "Base", "Button", "ToolTipBase"],
    "sunken": ["AlternateBase"],
    "text": ["WindowText", "Text", "ButtonText", "ToolTipText", "HighlightedText"],
    "muted": ["PlaceholderText"],
    "accent": ["Link", "Accent"],
    "accent_soft": ["Highlight"],
    "border": ["Light", "Midlight", "Mid", "Dark"],
}


def colour(token: str) -> QColor:
    """A token's colour. The object is changed in place when the theme changes, so icons and painters follow."""
    return _COLOURS[token]


@cache
def icon(name: str, token: str = "muted", opacity: float = 1) -> QIcon:
    """A Phosphor icon by name, or one of another icon font with its prefix, as in `fa5s.cog`.

    It is painted at its own `opacity`, whatever the painter's is.
    """
    prefix, _, name = name.rpartition(".")
    prefix = prefix or "ph"
    # qtawesome caches by the options' text. The token keeps apart two colours that are alike in only one theme.
    options = {"color": colour(token), "color_disabled": colour("faint"), "opacity": opacity, "token": token}
    made: QIcon = icon_font(prefix).icon(f"{prefix}.{name}", **options)
    return made


@cache
def icon_font(prefix: str) -> "IconicFont":
    """`qtawesome.icon` would load all its fonts, and on Windows install them for the user. Naming a folder does not."""
    import qtawesome  # it sets up every class of Qt, which the first frame does not wait for

    folder, _ = qtawesome.get_fonts_info()
    [glyphs], [names] = (Path(folder).glob(f"{_ICON_FONTS[prefix]}*.{suffix}") for suffix in ("ttf", "json"))
    return qtawesome.IconicFont((prefix, glyphs.name, names.name, folder))


@cache
def _text_pixels() -> int:
    """The size of ordinary text, which follows the system's font where that is larger than ours."""
    system = QFontInfo(QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)).pixelSize()
    return min(max(system, _TEXT_PIXELS), _LARGEST_TEXT_PIXELS)


def scaled(pixels: int) -> int:
    """A length that has to hold text, given for 13-pixel text. Prefer a widget's own size hint where there is one."""
    return round(pixels * _text_pixels() / _TEXT_PIXELS)


@cache
def font(pixels: int = 13, weight: int = 400, mono: bool = False, italic: bool = False, grows: bool = True) -> QFont:
    """It `grows` with the system's font, unless it is for a drawing that has a zoom of its own."""
    system = QFontDatabase.SystemFont.FixedFont if mono else QFontDatabase.SystemFont.GeneralFont
    preferred = ["JetBrains Mono", "Cascadia Mono", "Menlo", "DejaVu Sans Mono"] if mono else ["Inter"]
    made = QFont([*preferred, QFontDatabase.systemFont(system).family()])
    made.setPixelSize(scaled(pixels) if grows else pixels)
    made.setWeight(QFont.Weight(weight))
    made.setItalic(italic)
    return made


def apply_theme(name: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = name == "dark" or (name == "system" and system_is_dark)
    values = {token: pair[is_dark] for token, pair in _TOKENS.items()}
    for token, value in values.items():
        _COLOURS[token].setRgba(QColor(value).rgba())
    palette = QPalette()
    for token, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], colour(token))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], colour("faint"))
    widgets = application.allWidgets()  # Qt crashes if Python collects one of them while it goes through the list.
    application.setPalette(palette)
    application.setFont(font())
    mono = ", ".join(f'"{family}"' for family in font(mono=True).families())
    sheet = (RESOURCES / "style.qss").read_text(encoding="utf-8")
    style = Template(re.sub(r"(\d+)tx\b", lambda length: f"{scaled(int(length[1]))}px", sheet))
    application.setStyleSheet(style.substitute(values, mono=mono, images=RESOURCES.as_posix()))
    widgets.clear()
