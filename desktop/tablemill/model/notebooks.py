"""What comes back from a workspace's notebook."""

from typing import NamedTuple

import msgspec

from tablemill.model.transformation import Transformation


class News(msgspec.Struct):
    tables: list[str] = []  # those that have joined the workspace
    problems: list[str] = []


class Conversion(NamedTuple):
    document: Transformation
    notes: list[str]  # what was left out, and why the transformation might not give the notebook's tables
