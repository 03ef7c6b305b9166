import pytest
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter

from tablemill.ui.components.graph.graph_view import GraphView
from tablemill.ui.components.graph.scene import GraphNode
from tablemill.ui.kit.theme import apply_theme, colour, icon, icon_font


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


def test_tokens_that_are_alike_in_one_theme_keep_their_own_icons(qapp):
    apply_theme("light")
    icons = {token: icon("stop-fill", token) for token in ("surface", "on_accent")}
    assert colour("surface") == colour("on_accent")
    apply_theme("dark")
    drawn = {token: each.pixmap(32).toImage().pixelColor(16, 16).name() for token, each in icons.items()}
    assert drawn == {token: colour(token).name() for token in icons}
    assert len(set(drawn.values())) == 2
    apply_theme("light")


def test_no_font_is_installed_for_the_user(qapp, monkeypatch):
    installed = []
    monkeypatch.setattr("qtawesome.IconicFont._install_fonts", lambda _, folder: installed.append(folder) or folder)
    assert "play" in icon_font.__wrapped__("ph").charmap["ph"]
    assert installed == []


def test_the_icon_of_a_faded_node_fades_with_it(qtbot):
    qtbot.addWidget(view := GraphView())
    image = QImage(160, 48, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setOpacity(0.25)
        view.paint_node(painter, GraphNode("a", "a", "", "stop-fill"), QRectF(image.rect()))
    assert image.pixelColor(60, 44).alpha() < image.pixelColor(19, 24).alpha() < 128
