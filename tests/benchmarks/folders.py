"""An update that finds one new file in a folder of 100, against the first import of that folder."""

import tempfile
from pathlib import Path
from statistics import median

import xlsxwriter

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.updates import Update
from tablemill.model.imports import ImportOptions, Upload
from tests.benchmarks.measure import report, seconds


def write(path, row_count):
    lines = [["shop", "day", "cups", "net"]]
    lines += [[f"shop {n % 40}", f"2025-03-{n % 28 + 1:02}", n % 9, n % 997 / 4] for n in range(row_count)]
    if path.suffix == ".csv":
        path.write_text("".join(f"{','.join(map(str, line))}\n" for line in lines))
        return
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, line in enumerate(lines):
            sheet.write_row(at, 0, line)


def measure(suffix, row_count):
    with tempfile.TemporaryDirectory() as scratch, Project.create(Path(scratch, "project")) as project:
        (folder := Path(scratch, "sales")).mkdir()
        write(sample := Path(scratch, f"sample{suffix}"), row_count)
        for number in range(100):
            (folder / f"{2 * number}{suffix}").write_bytes(sample.read_bytes())
        upload = UploadFiles((Upload("in.c-shop.sales", folder, ImportOptions(linked=True)),))
        first, updates = seconds(lambda: project.apply(upload)), []
        for number in (201, 101, 203):
            (folder / f"{number}{suffix}").write_bytes(sample.read_bytes())
            updates.append(seconds(lambda: project.apply(Update())))
        assert project.storage.tables()[0].row_count == 103 * row_count
        print(f"100 {suffix} files of {row_count:,} rows: {first:.1f} s, and one more {median(updates):.2f} s")
        report("  One more file, against the first import", median(updates) / first, 0.1)


if __name__ == "__main__":
    measure(".csv", 10_000)
    measure(".xlsx", 1000)
