"""The system that this runs on. Rules that a test can simulate ask here; calls that only one system has do not."""

import sys

IS_WINDOWS = sys.platform == "win32"
IS_MAC = sys.platform == "darwin"
LONGEST_WINDOWS_PATH = 259  # characters, unless long paths are turned on


def too_long_for_windows(path: object) -> str:
    return (
        f"The path {path} is too long: Windows takes {LONGEST_WINDOWS_PATH} characters, for the files in a folder too. "
        "Move it to a folder with a shorter path, or turn on long paths in Windows."
    )
