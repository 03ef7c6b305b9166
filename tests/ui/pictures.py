"""Takes the manual's pictures while the window's tests run, if SCREENSHOTS names a folder for them."""

import os
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QImage, QPainter

FOLDER = os.environ.get("SCREENSHOTS")


def picture(analyst, name, part=None, height=None):
    """Saves a part of the window, else the open dialog, else the window. `height` keeps only its top."""
    if FOLDER:
        image = grab(analyst, part or analyst.dialog or analyst.window)
        save(framed(image.copy(0, 0, image.width(), height or image.height())), name)


def grab(analyst, widget):
    analyst.window.notices.clear()
    analyst.qtbot.wait(600)
    analyst.settle()
    window = widget.window()  # it paints the background of its parts
    return window.grab(QRect(widget.mapTo(window, QPoint()), widget.size())).toImage()


def framed(image):
    with QPainter(image) as painter:
        painter.setPen(QColor("#b8bfc9"))
        painter.drawRect(image.rect().adjusted(0, 0, -1, -1))
    return image


def save(image, name):
    """Keeps 256 colours, which makes the file a third as large: the commonest ones, and one of each shade."""
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    colours = [colour for colour, _ in Counter(image.constBits().cast("I")).most_common()]
    shades = {colour & 0xE0E0E0: colour for colour in reversed(colours)}
    palette = list(dict.fromkeys([*colours[:64], *shades.values(), *colours]))[:256]
    image.convertToFormat(QImage.Format.Format_Indexed8, palette).save(str(Path(FOLDER, f"{name}.png")), quality=0)
