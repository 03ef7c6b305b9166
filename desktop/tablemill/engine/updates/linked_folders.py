"""Which files a folder gives its table, where that folder is now, and whether it has changed since."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.engine.updates.linked_files import has_same_content, stamp_of
from tablemill.model.errors import InvalidInput, NotFound, TablemillError
from tablemill.model.file_names import folded
from tablemill.model.folders import FolderSource, natural_order
from tablemill.model.imports import IMPORT_SUFFIXES, ImportOptions, Upload
from tablemill.project.disk import real_path
from tablemill.project.exported_files import ExportedFiles
from tablemill.project.folder import MANIFEST

# How hidden files, the lock files of spreadsheets and the folders of operating systems begin.
_LITTER = (".", "~", "__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found")


class Listing(NamedTuple):
    names: list[str]  # relative to the folder, in the order of their rows
    exported: list[str]  # passed over, because the project wrote them


def folder_and_options(upload: Upload) -> tuple[Path, ImportOptions]:
    """One workbook, whose sheets are stacked, counts as the only chosen file of its folder."""
    if upload.path.is_dir() or upload.options.pattern or upload.options.files:
        return upload.path, upload.options
    return upload.path.parent, replace(upload.options, files=(upload.path.name,))


def as_one_upload(uploads: Sequence[Upload]) -> Upload:
    """Several files with the same table and settings, as the chosen files of the folder that holds them all."""
    paths = list(dict.fromkeys(Path(os.path.abspath(upload.path)) for upload in uploads))  # noqa: PTH100 - as in source_of
    folder = next(
        each for each in paths[0].parents if all(p.is_relative_to(each) or p.drive != each.drive for p in paths)
    )
    names = tuple((path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix() for path in paths)
    return Upload(uploads[0].table_id, folder, replace(uploads[0].options, files=names))


def list_folder(folder: Path, options: ImportOptions, project: Path) -> Listing:
    """A folder that is gone, or has no file to read, is an error."""
    if not folder.is_dir():
        raise NotFound(f"The folder {folder} is not there.")
    listing = _chosen_files(folder, options) if options.files else _matching_files(folder, options, project)
    if not listing.names:
        what = ", ".join(options.files) or (options.pattern and f"that matches {options.pattern}") or "to import"
        raise NotFound(f"The folder {folder} has no file {what}.")
    return listing


def folder_of(source: FolderSource, project: Path) -> Path:
    """A folder inside the project moves with it. One outside may have stayed behind, or come along."""
    beside, behind = (Path(os.path.normpath(Path(each, source.path))) for each in (project, source.project or project))
    if beside == behind or not beside.is_dir():
        return behind
    is_copy = Path(source.project, MANIFEST).exists()
    has_known_file = any(has_same_content(stamp, beside / name) for name, stamp in source.stamps.items())
    if not behind.is_dir():
        if has_known_file:
            return beside
    elif not (is_copy and has_known_file):
        return behind
    elif _digests(beside, source.options, project) == _digests(behind, source.options, project):
        return beside
    raise InvalidInput(
        f"The project has moved or was copied, and its folder may be {behind} or {beside}. Import the right one again."
    )


def has_folder_changed(source: FolderSource, project: Path) -> bool:
    """One that is missing has, and so has one whose place must be noted anew."""
    if source.project not in ("", project.as_posix()):
        return True
    folder, stamps = Path(os.path.normpath(project / source.path)), source.stamps
    try:
        names = list_folder(folder, source.options, project).names
    except (TablemillError, OSError):
        return True
    return names != list(stamps) or not all(has_same_content(stamps[name], folder / name) for name in names)


def pattern_for(folder: Path, names: list[str], project: Path) -> str | None:
    """A pattern that picks just these files of the folder, and would pick next month's too. None if there is none."""
    suffixes = {PurePosixPath(name).suffix.lower() for name in names}
    suffix = suffixes.pop() if len(suffixes) == 1 else ""
    start = os.path.commonprefix(names)  # noqa: RUF071 - by letters, and not by folders
    start = start[: next((at for at, letter in enumerate(start) if letter.isdigit() or letter in "*?[;"), len(start))]
    pattern = f"{start}*{suffix}"
    return (
        pattern if set(_matching_files(folder, ImportOptions(pattern=pattern), project).names) == set(names) else None
    )


def _chosen_files(folder: Path, options: ImportOptions) -> Listing:
    """A file that is gone was deleted, unless its folder went with it."""
    folders = dict.fromkeys((folder / name).parent for name in options.files)
    if gone := next((each for each in folders if not each.is_dir()), None):
        raise NotFound(f"The folder {gone} is not there.")
    return Listing([name for name in options.files if os.path.lexists(folder / name)], [])


def _matching_files(folder: Path, options: ImportOptions, project: Path) -> Listing:
    def refuse(error: OSError) -> None:
        raise error  # or the files of a folder that cannot be opened would count as deleted

    listing, exported = Listing([], []), ExportedFiles(project)
    for place, subfolders, files in os.walk(folder, onerror=refuse):
        here = Path(place)
        wanted = (name for name in subfolders if options.subfolders and not name.lower().startswith(_LITTER))
        subfolders[:] = [name for name in wanted if not (here / name / MANIFEST).exists()]
        real = real_path(here)
        for file in files:
            name = (here / file).relative_to(folder).as_posix()
            if not file.startswith((".", "~")) and _matches(name, options.pattern):
                (listing.exported if real / file in exported else listing.names).append(name)
    listing.names.sort(key=natural_order)
    listing.exported.sort(key=natural_order)
    return listing


def _matches(name: str, patterns: str) -> bool:
    """A file of a kind that Tablemill does not know is read only if a pattern spells out its extension."""
    path = PurePosixPath(folded(name))
    for pattern in [each.strip() for each in folded(patterns).split(";") if each.strip()] or ["*"]:
        is_readable = path.suffix in IMPORT_SUFFIXES or (path.suffix and pattern.endswith(path.suffix))
        if is_readable and fnmatchcase(str(path) if "/" in pattern else path.name, pattern):
            return True
    return False


def _digests(folder: Path, options: ImportOptions, project: Path) -> dict[str, str]:
    return {name: stamp_of(folder / name, True).digest for name in list_folder(folder, options, project).names}
