"""The bundle's program. It is also the Python in which transformations run and packages are installed."""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path

# The programs that we start, such as Rscript, must not load the bundle's libraries.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG", "")
# Of the bundle's two programs, the one with a console has standard streams, and no icon in the Dock.
sys.executable = str(Path(sys.executable).with_stem("tablemill"))
multiprocessing.freeze_support()

module = "tablemill"
if sys.argv[1:3] == ["-P", "-m"]:
    module = sys.argv[3]
    del sys.argv[1:4]
runpy.run_module(module, run_name="__main__")
