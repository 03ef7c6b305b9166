import pytest
from PySide6.QtCore import QSize

from tablemill.ui.kit.theme import apply_theme, colour, icon


def picture(name, pixels, ratio=1.0):
    return icon(name, "accent").pixmap(QSize(pixels, pixels), ratio).toImage()


@pytest.mark.parametrize("name", ["play-fill", "fa5s.play", "mdi6.play"])
def test_an_icon_of_each_font_follows_the_theme_and_is_sharp_at_200_percent(qapp, name):
    for theme in ("dark", "light"):
        apply_theme(theme)
        assert picture(name, 32).pixelColor(15, 16) == colour("accent")
    doubled = picture(name, 16, 2.0)
    doubled.setDevicePixelRatio(1)
    assert doubled == picture(name, 32)
