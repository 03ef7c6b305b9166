import pytest

from tablemill.api.operations.workspaces import ConvertNotebook
from tablemill.engine.notebooks.magics import plain_python
from tablemill.model.errors import InvalidInput
from tests.notebooks.support import EGGS, collect, run_sql, save_cells, workspace, write_csv
from tests.support import rows


def convert(project):
    return project.apply(ConvertNotebook("w", "Made")).result


def test_cells_become_named_codes_with_their_mappings(farm):
    workspace(farm, inputs=EGGS | {"unused": EGGS["eggs"]}, outputs={"big": "out.c-w.big"})
    save_cells(
        farm,
        "md:# The **hens**\nOnly {{ good }} ones.\n```\n# no heading\n```",
        "%matplotlib inline\n%pip install -q polars",
        "%%time\n# Pick them\nbig = inputs['eggs'].filter(pl.col('n') > 4)\ndisplay(big)",
        "outputs['big'] = big",
        "md:## Files\n### A note",
        "with open('out/tables/note.csv', 'w') as file:\n    file.write('text\\n{{ good }}\\n')",
        "",
    )
    document, notes = convert(farm)
    assert document == farm.transformations.get("made")
    assert [(block.name, code.name) for block, code in document.codes()] == [
        ("The hens", "The hens"),
        ("The hens", "big"),
        ("Files", "A note"),
    ]
    assert "tablemill_notebook" not in str(document.blocks)
    assert [mapping.destination for mapping in document.inputs] == ["eggs"]
    assert notes == ["Left out, since they only show or time something: %matplotlib, %%time."]
    assert not farm.scripts.trust.covers(document, {})
    farm.run("made")
    assert (rows(farm, "out.c-w.big"), rows(farm, "out.c-Made.note")) == ([("b", "5")], [("{{ good }}",)])


def test_names_that_the_cells_work_out_come_from_what_they_wrote(farm):
    workspace(farm)
    save_cells(farm, "for name in inputs:\n    inputs[name].sink_csv(f'out/tables/all_{name}.csv')")
    write_csv(farm, "all_eggs.csv", "n\n1\n")
    collect(farm)
    farm.run(convert(farm).document.id)
    assert len(rows(farm, "out.c-Made.all_eggs")) == 3


def test_it_says_why_the_tables_might_differ(farm):
    workspace(farm)
    run_sql(farm, "UPDATE eggs SET n = 9 WHERE hen = 'b'")
    cells = ["import helper, seaborn, hens\n%pip install hens==1", "open('rates.csv'), inputs['eggs']"]
    save_cells(farm, *cells, counts=[2, 1])
    for name in ("helper.py", "rates.csv"):
        farm.workspaces.notebook("w").file.with_name(name).touch()
    document, notes = convert(farm)
    assert document.packages == ("hens==1",)
    expected = ["top to bottom", ": helper.py, rates.csv.", "has no seaborn.", "eggs has changed"]
    assert all(words in note for words, note in zip(expected, notes, strict=True))


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("inputs['made']", "read made, which was made in the workspace"),
        ("x = 1\n!curl -O data.csv", "Cell 2 uses !curl"),
        ("Out[3], _", "use Out, _, which only a notebook has"),
        ("", "no code of yours"),
    ],
)
def test_a_refusal_names_its_cause(farm, cell, said):
    workspace(farm)
    run_sql(farm, "CREATE TABLE made AS SELECT 1 AS n")
    save_cells(farm, cell)
    with pytest.raises(InvalidInput, match=said):
        convert(farm)


@pytest.mark.parametrize(
    ("cell", "script"),
    [
        ("x = '''\n%time\n!ls\n'''\ny = (7\n% 2)", None),
        ("for n in 'ab':\n    !echo it's {n}", "for n in 'ab':\n    pass"),
        ("x = %time sum([1])\nx?", "x = sum([1])\n"),
        ("%load_ext autoreload\n%autoreload 2\n1", "\n\n1"),
        ("é = 1; a = __name__ == '__main__'\nif __name__==\"__main__\": 1", "é = 1; a = True\nif True: 1"),
        ("%%html\n<b>", ""),
    ],
)
def test_a_cell_becomes_plain_python(cell, script):
    assert plain_python(cell).script == (cell if script is None else script)


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("%%bash\nfor f in *; do echo $f; done", "%%bash"),
        ("%%writefile a.txt\nit's text", "%%writefile"),
        ("%cd ..", "%cd"),
        ("files = !ls", "!ls"),
        ("!cat a > out/tables/b.csv", "!cat"),
        ("%pip install -r requirements.txt", "%pip with more than names"),
        ("await f()", "not plain Python"),
        ("x = (", "not plain Python"),
    ],
)
def test_what_would_change_the_tables_is_refused_by_name(cell, said):
    with pytest.raises(InvalidInput, match=said):
        plain_python(cell)
