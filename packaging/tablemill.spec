# PyInstaller's recipe. packaging/bundle.py runs it.
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

root, icon = Path(SPECPATH).parent, os.environ["TABLEMILL_ICON"]
# A user's script may import any of it.
unwanted = {"antigravity", "ensurepip", "idlelib", "lib2to3", "this", "tkinter", "turtle", "turtledemo"}
present = [spec for name in sorted(sys.stdlib_module_names - unwanted) if (spec := find_spec(name))]
standard_library = [
    module for spec in present for module in (collect_submodules(spec.name) if spec.submodule_search_locations else [spec.name])
]
DRIVERS = ("sqlalchemy.dialects", "duckdb_engine", "psycopg", "psycopg_binary", "pymysql")
options = [("u", None, "OPTION"), ("X utf8", None, "OPTION")]  # a bundle ignores Python's environment variables

analysis = Analysis(
    [str(root / "packaging/entry.py")],
    pathex=[str(root / folder) for folder in ("desktop", "resources", "projects")],
    datas=[
        (str(root / "docs"), "tablemill_manual"),
        (str(root / "resources/tablemill_resources"), "tablemill_resources"),
        (str(root / "projects/tablemill_examples"), "tablemill_examples"),
        *(file for package in ("tablemill", "chardet", "pip", "qtawesome") for file in collect_data_files(package)),
        *(file for package in ("tablemill", "duckdb", "duckdb-engine", "mcp", "polars", "PySide6-Essentials") for file in copy_metadata(package)),
    ],
    # These load parts of themselves by name.
    hiddenimports=[
        "tablemill_resources",
        "tablemill_examples",
        *(module for package in ("tablemill", "chardet", "pip", "sqlglot") for module in collect_submodules(package)),
        # SQLAlchemy loads a database's dialect and driver by the name in its address.
        *(module for package in DRIVERS for module in collect_submodules(package)),
        *standard_library,
    ],
    module_collection_mode={
        "pip": "py",  # it finds its own files through the usual loader only
        "tablemill.engine.executors.process.child": "pyz+py",  # a notebook's kernel gets copies of these
    },
    excludes=["hypothesis", "mypy", "pytest", "tkinter"],
)
code = PYZ(analysis.pure)
programs = [EXE(code, analysis.scripts, options, exclude_binaries=True, name="tablemill", icon=icon)]
if sys.platform != "linux":  # there, a program either has a console or has none
    programs.insert(0, EXE(code, analysis.scripts, options, exclude_binaries=True, name="Tablemill Desktop", icon=icon, console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="Tablemill")
if sys.platform == "darwin":
    plist = {"CFBundleExecutable": "Tablemill Desktop", "LSBackgroundOnly": False, "NSHighResolutionCapable": True}
    BUNDLE(folder, name="Tablemill.app", icon=icon, info_plist=plist)
