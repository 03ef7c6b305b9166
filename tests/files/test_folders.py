"""A folder as one table, and updates that end where a first import would."""

import random
import shutil
from dataclasses import replace

import pytest
import xlsxwriter

from tablemill.api import Project
from tablemill.api.operations.files import ExportTable, LinkFile, ReloadTable, UploadFiles
from tablemill.api.operations.storage import TruncateTable
from tablemill.api.operations.updates import Update
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.folders import ColumnsRenamed
from tablemill.model.imports import ImportOptions, ReadAs, Upload
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.updates import Choice
from tests.support import create, draft, rows

T = "in.c-a.t"


class Folder:
    def __init__(self, project, path):
        self.project, self.path = project, path

    def write(self, files):
        for name, content in files.items():
            (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, dict):
                with xlsxwriter.Workbook(path) as book:
                    for title, lines in content.items():
                        sheet = book.add_worksheet(title)
                        for at, line in enumerate(lines):
                            sheet.write_row(at, 0, line)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def load(self, files=None, table_id=T, **options):
        self.write(files or {})
        upload = Upload(table_id, self.path, ImportOptions(**{"linked": table_id == T} | options))
        return self.project.apply(UploadFiles((upload,))).result[0]

    def update(self, files=None):
        """Returns what it said, and keeps the names of the files that it opened."""
        self.write(files or {})
        steps = []
        report = self.project.apply(Update(), Task(lambda progress: steps.append(progress.text))).result
        self.read = sorted({text.removeprefix("Importing ") for text in steps if text.startswith("Importing ")})
        return " ".join(f"{item.outcome}: {item.text}" for item in report.done)

    @property
    def table(self):
        return self.project.storage.table(TableId.parse(T))

    @property
    def rows(self):
        return rows(self.project, T)

    @property
    def types(self):
        return {column.name: column.type_label for column in self.table.columns}

    @property
    def notes(self):
        return " ".join(note.text for note in self.table.notes)


@pytest.fixture
def folder(project, tmp_path):
    return Folder(project, tmp_path / "sales")


def test_files_stand_in_natural_order_and_litter_is_passed_over(folder):
    litter = dict.fromkeys(["~$2.xlsx", ".~lock.2.csv#", "._2.csv", "Thumbs.db", "a.pdf", "__MACOSX/3.csv"], "x")
    files = {"10.csv": "n\n10\n", "2.CSV": "n\n2\n", "old/1.csv": "n\n1\n", "empty.csv": "", "x.dat": "n\n7\n"}
    folder.load(litter | files, source_column="file")
    assert folder.rows == [("2.CSV", "2"), ("10.csv", "10")]
    assert [(file.name, file.rows) for file in folder.table.folder.files][-1] == ("empty.csv", 0)
    folder.load(source_column="file", subfolders=True, pattern="1*.csv; *.dat")
    assert folder.rows == [("10.csv", "10"), ("old/1.csv", "1"), ("x.dat", "7")]


def test_columns_match_by_name_and_one_of_some_files_is_empty_for_the_rest(folder):
    folder.load({"a.csv": "shop,net\nMill,1\n", "b.csv": "NET;note;Shop\n2;new;Hill\n"})
    assert (list(folder.types), folder.rows) == (["shop", "net", "note"], [("Mill", "1", None), ("Hill", "2", "new")])
    assert 'The column "note" is not in a.csv' in folder.notes


@pytest.mark.parametrize(
    ("cells", "type", "values"),
    [
        (["1.250", "1.234,567"], "decimal", ["1250.000", "1234.567"]),
        (["1.250", "0.5"], "decimal", ["1.250", "0.500"]),
        (["1.250", "3"], "text", ["1.250", "3"]),
        (["03/04/2025", "25/03/2025"], "date", ["2025-04-03", "2025-03-25"]),
        (["03/04/2025", "25/03/2025", "03/25/2025"], "text", ["03/04/2025", "25/03/2025", "03/25/2025"]),
        (["1.50", "XL"], "text", ["1.50", "XL"]),
        (["12345", "02134"], "text", ["12345", "02134"]),
        (["", "n/a", "7"], "integer", [None, None, "7"]),
        (["n/a", "2025-01-31"], "date", [None, "2025-01-31"]),
        (["n/a", "XL"], "text", ["n/a", "XL"]),
        (["€5", "$5"], "text", ["€5", "$5"]),
        (["5", "2025-01-31"], "text", ["5", "2025-01-31"]),
        (["2025-01-31", "2025-02-01 10:00"], "timestamp", ["2025-01-31 00:00:00", "2025-02-01 10:00:00"]),
    ],
)
def test_types_are_settled_across_all_files(folder, cells, type, values):
    folder.load({f"{at}.csv": f"id;x\nr{at};{cell}\n" for at, cell in enumerate(cells)})
    assert (folder.types["x"], [row[1] for row in folder.rows]) == (type, values)


def test_chosen_settings_hold_for_files_of_every_kind(folder):
    files = {"a.csv": "town;kg\nŁódź;1.250\n".encode("cp1250"), "b.csv": "town\nŚwidnica\n"}
    files["c.xlsx"] = {"S": [["town", "weight"], ["Ełk", 1.125]]}
    folder.load(files, encoding="cp1250", types={"kg": ReadAs.NUMBER_COMMA}, matches={"weight": "kg"})
    assert folder.rows == [("Łódź", "1250.000"), ("Świdnica", None), ("Ełk", "1.125")]
    with pytest.raises(InvalidInput, match='No file has a column "g"'):
        folder.load(encoding="cp1250", types={"g": ReadAs.TEXT}, matches={"weight": "kg"})


def test_an_update_reads_only_what_is_new_or_changed_and_keeps_name_order(folder):
    folder.load({f"{n}.csv": f"n\n{n}\n" for n in (2, 4, 6, 8)})
    said = folder.update(
        {"1.csv": "n\n1\n", "5.csv": "n\n5\n", "4.csv": "n\n40\n41\n", "6.csv": None, "8.csv": "n\n8\n"}
    )
    assert [n for (n,) in folder.rows] == ["1", "2", "40", "41", "5", "8"]
    assert folder.read == ["1.csv", "4.csv", "5.csv"]
    assert "New: 1.csv, 5.csv. Changed: 4.csv. Gone: 6.csv." in said
    table = folder.table
    assert (folder.update(), folder.project.apply(ReloadTable(T)).result) == ("", table)


def test_of_equal_rows_with_one_key_that_of_the_last_file_stands(folder):
    folder.load({"1.csv": "id\na\nb\n", "3.csv": "id\nc\na\n"}, primary_key=("id",))
    folder.update({"2.csv": "id\nd\nb\nc\n"})
    assert [id for (id,) in folder.rows] == ["d", "b", "c", "a"]
    folder.update({"2.csv": "id\nd\n", "3.csv": None})
    assert [id for (id,) in folder.rows] == ["a", "b", "d"]
    folder.update({"3.csv": "id\na\n"})
    folder.update({"3.csv": "id\ne\n"})
    assert [id for (id,) in folder.rows] == ["a", "b", "d", "e"]


def test_files_that_keep_coming_between_the_same_two_stay_in_order(folder, monkeypatch):
    monkeypatch.setattr("tablemill.api.folders._FILE_GAP", 2**17)
    folder.load({"1.csv": "n\n1\n", "9.csv": "n\n9\n"})
    for n in (2, 3, 4):
        folder.update({f"{n}.csv": f"n\n{n}\n"})
    assert [n for (n,) in folder.rows] == ["1", "2", "3", "4", "9"]


def test_a_renamed_column_stops_an_import_and_an_update_until_it_is_answered(folder):
    with pytest.raises(ColumnsRenamed, match=r'07.csv has the unknown column "Value" and lacks "Amount"') as stop:
        folder.load({"06.csv": "shop,Amount\nMill,1\n", "07.csv": "shop,Value\nMill,2\n"})
    assert [question.proposed for question in stop.value.questions] == ["Amount"]
    folder.load(matches={"Value": "Amount"})
    assert "08.csv" in folder.update({"06.csv": None, "07.csv": None, "08.csv": "shop,Sum\nMill,3\n"})
    assert folder.rows == [("Mill", "1"), ("Mill", "2")]
    folder.project.apply(ReloadTable(T, matches={"Sum": "Value"}))
    folder.update({"09.csv": "sum,shop\n4,Mill\n"})
    assert (list(folder.types), folder.rows) == (["shop", "Amount"], [("Mill", "3"), ("Mill", "4")])
    folder.write({"10.csv": "shop,Tax\nMill,5\n"})
    folder.project.apply(ReloadTable(T, matches={"Tax": "Tax"}))
    assert folder.rows[-1] == ("Mill", None, "5")


def test_a_file_that_is_added_on_its_own_is_asked_about_too(load):
    load("shop,Amount\nMill,1\n", "06.csv")
    with pytest.raises(ColumnsRenamed, match=r'07\.csv has the unknown column "Value"'):
        load("shop,Value\nMill,2\n", "07.csv", incremental=True)
    load("shop,Value\nMill,2\n", "07.csv", incremental=True, matches={"Value": "Amount"})
    added = load("shop,Value\nMill,3\n", "08.csv", incremental=True)
    assert (added.names, added.rows[-1]) == (["shop", "Amount"], ("Mill", "3"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("shop,n\nMill,1,2,3\nHill,4\nBay,5\n", "sub/b.csv"),
        ("shop,n\nMill,XL\n", 'The column "n" is integer, but sub/b.csv'),
        ("Read me first\n", "sub/b.csv"),
        ("shop,n\nBay,1\nBay,2\n", "sub/b.csv: in.c-a.t cannot be loaded"),
    ],
)
def test_a_file_that_cannot_be_read_stops_the_update_by_name_and_changes_nothing(folder, content, cause):
    before = folder.load({"a.csv": "shop,n\nMill,1\n"}, subfolders=True, primary_key=("shop",))
    said = folder.update({"a.csv": "shop,n\nMill,2\n", "sub/b.csv": content})
    assert (said.startswith("failed"), cause in said, folder.table) == (True, True, before), said


def test_a_folder_that_is_gone_or_empty_empties_nothing(folder):
    before = folder.load({"a.csv": "n\n1\n"})
    assert "has no file to import" in folder.update({"a.csv": None})
    folder.path.rmdir()
    assert (f"{folder.path} is not there" in folder.update(), folder.table) == (True, before)
    with pytest.raises(NotFound, match=r"no file that matches \*\.xlsx"):
        folder.load({"a.csv": "n\n1\n"}, pattern="*.xlsx")


def test_a_later_file_settles_earlier_ones_unless_sql_relies_on_their_type(folder):
    folder.load({"1.csv": "day,n\n03/04/2025,1.5\n", "2.csv": "day,n\n,2\n"})
    said = folder.update({"3.csv": "day,n\n25/04/2025,3\n"})
    assert (folder.rows[0], folder.read) == (("2025-04-03", "1.5"), ["1.csv", "3.csv"])
    assert 'The column "day" is now date, and no longer text.' in said
    folder.update({"3.csv": None})
    assert folder.rows[0] == ("2025-04-03", "1.5")  # a column that has a type keeps it

    folder.load()
    create(folder.project, "CREATE TABLE result AS SELECT day || '' AS day FROM t;", {"t": T})
    folder.update({"1.csv": "day,n\n03/04/2025,1\n", "3.csv": "day,n\n25/04/2025,3\n"})
    assert (folder.types, "SQL may rely" in folder.notes) == ({"day": "text", "n": "decimal"}, True)
    folder.project.apply(ReloadTable(T, Choice.REBUILD))
    assert folder.types == {"day": "date", "n": "integer"}


def test_a_reader_of_new_rows_gets_only_a_new_file_and_is_rebuilt_after_a_correction(folder):
    folder.load({"1.csv": "n\n1\n", "3.csv": "n\n3\n"})
    document = replace(
        draft(folder.project, "CREATE TABLE result AS FROM t;"),
        inputs=(InputMapping(T, "t", changed_since="adaptive"),),
        outputs=(OutputMapping("result", "out.c-farm.result", incremental=True),),
    )
    folder.project.transformations.create(document)
    folder.update()
    folder.update({"2.csv": "n\n2\n"})
    assert rows(folder.project) == [("1",), ("3",), ("2",)]
    folder.update({"1.csv": "n\n10\n", "3.csv": None})
    assert rows(folder.project) == [("10",), ("2",)]


def test_all_visible_sheets_are_stacked(folder):
    book = {"North": [["cups"], [1]], "Blank": [], "South": [["Cups"], [2]]}
    folder.load({"a.xlsx": book, "b.csv": "cups\n3\n"}, sheet="*", source_column="from")
    assert folder.rows == [("a.xlsx: North", "1"), ("a.xlsx: South", "2"), ("b.csv", "3")]
    folder.update({"a.xlsx": {"South": book["South"]}})
    assert folder.rows == [("a.xlsx: South", "2"), ("b.csv", "3")]


def test_the_projects_own_exports_are_not_read_back(folder):
    folder.load({"a.csv": "n\n1\n"})
    folder.project.apply(ExportTable(T, folder.path / "all.csv"))
    assert folder.update() == ""
    folder.update({"b.csv": "n\n2\n"})
    assert (folder.rows, "exported it: all.csv" in folder.notes) == ([("1",), ("2",)], True)


def test_rows_from_elsewhere_stay_and_a_file_of_the_folder_is_not_added_twice(folder, tmp_path):
    folder.load({"a.csv": "n\n1\n"}, source_column="file")
    (tmp_path / "extra.csv").write_text("n,note\n9,x\n")
    adding = ImportOptions(incremental=True, source_column="file")
    folder.project.apply(UploadFiles((Upload(T, tmp_path / "extra.csv", adding),)))
    folder.update({"b.csv": "n\n2\n"})
    assert folder.rows == [("a.csv", "1", None), ("b.csv", "2", None), ("extra.csv", "9", "x")]
    with pytest.raises(InvalidInput, match="is in the folder"):
        folder.project.apply(UploadFiles((Upload(T, folder.path / "b.csv", adding),)))


def test_a_table_that_was_emptied_gets_all_files_again_and_an_unlinked_one_waits(folder):
    folder.load({"a.csv": "n\n1\n"})
    folder.project.apply(TruncateTable(T))
    folder.project.apply(LinkFile(T, False))
    assert folder.update({"b.csv": "n\n2\n"}) == ""
    folder.project.apply(ReloadTable(T))
    assert folder.rows == [("1",), ("2",)]


def test_a_new_file_in_a_subfolder_is_noticed(folder):
    folder.load({"2025/a.csv": "n\n1\n"}, subfolders=True)
    folder.update()
    folder.write({"2025/b.csv": "n\n2\n"})
    assert folder.project.preview(Update()).result.files == [T]


@pytest.mark.parametrize("comes_along", [False, True])
def test_a_linked_folder_outlives_a_moved_project(tmp_path, comes_along):
    with Project.create(tmp_path / "old/project") as project:
        Folder(project, tmp_path / "old/sales").load({"a.csv": "n\n1\n"})
    (tmp_path / "new").mkdir()
    for name in ["project", "sales"][: 1 + comes_along]:
        shutil.move(tmp_path / "old" / name, tmp_path / "new")
    with Project(tmp_path / "new/project") as project:
        folder = Folder(project, tmp_path / ("new" if comes_along else "old") / "sales")
        folder.update({"b.csv": "n\n2\n"})
        assert (folder.rows, folder.read, folder.update()) == ([("1",), ("2",)], ["b.csv"], "")


def random_file(chance):
    """Its cells are those that other files can settle, widen or leave empty."""
    cells = {
        "net": chance.choice([["1", "20"], ["0,5", "3"], ["1.250", "0,25"], [""], ["n/a"]]),
        "day": chance.choice([["25/03/2025"], ["2025-01-31"], ["2025-01-31 10:00"], [""]]),
        "note": chance.choice([["x", "1.50"], [""]]),
    }
    names = ["id", *chance.sample(list(cells), chance.randint(1, 3))]
    chance.shuffle(names)
    lines = [[chance.choice([name, name.upper()]) for name in names]]
    for id in chance.sample(range(5), 2):
        lines.append([f"k{id}" if name == "id" else cells[name][len(lines) % len(cells[name])] for name in names])
    return "".join(f"{';'.join(line)}\n" for line in lines)


@pytest.mark.parametrize("seed", range(3))
def test_an_update_gives_what_a_first_import_would(folder, seed):
    chance, names = random.Random(seed), [f"m{n}.csv" for n in range(1, 13)]
    options = {"source_column": "file", "matches": {name: name for name in ("net", "day", "note")}}
    options["primary_key"] = ("id",) * (seed % 3 == 2)
    folder.load({name: random_file(chance) for name in chance.sample(names, 2)}, **options)
    for _ in range(6):
        for _ in range(chance.randint(1, 2)):
            present = sorted(path.name for path in folder.path.iterdir())
            old, new = chance.choice(present), chance.choice([name for name in names if name not in present])
            edits = [{new: random_file(chance)}, {old: random_file(chance)}]
            edits += [{new: (folder.path / old).read_text(), old: None}, *([{old: None}] if len(present) > 1 else [])]
            folder.write(chance.choice(edits))
        said, fresh = folder.update(), folder.load(table_id="in.c-a.fresh", **options)
        assert "failed" not in said
        assert (folder.table.columns, folder.rows) == (fresh.columns, rows(folder.project, "in.c-a.fresh"))
        assert folder.update() == ""
