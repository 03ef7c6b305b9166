"""A report as one HTML file. It has no script, and its policy lets it load nothing."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from tablemill.model.charts import Chart
from tablemill.model.task import Task
from tablemill.reports.contents import Contents, KeyFigure, Section, side_by_side
from tablemill.reports.tabulation import Ink, Tabulation, header_lines

_MOST_LINES = 200_000
_ADVICE = "Filter it, show only its first rows, or export a workbook."
_HEAD = Template("""<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<style>
body { margin: 0 auto; padding: 28px 24px; max-width: 980px; background: $SHADE; color: $TEXT;
       font: 14px/1.45 Inter, "Segoe UI", Arial, sans-serif; }
h1 { margin: 0; font-size: 26px; font-weight: 600; }
h2 { margin: 0 0 6px; font-size: 15px; font-weight: 600; }
h1, h2, p { overflow-wrap: anywhere; }
p { margin: 4px 0; white-space: pre-wrap; }
header { margin-bottom: 18px; }
.row { display: flex; flex-wrap: wrap; gap: 12px; margin-bottom: 12px; }
section { flex: 1 1 170px; min-width: 0; padding: 14px 16px; background: white;
          border: 1px solid $BORDER; border-radius: 8px; }
.muted, .figure h2 { color: $MUTED; font-size: 13px; font-weight: 400; margin-bottom: 0; }
.value { margin: 0; font-size: 27px; font-weight: 600; }
.change, .note { font-size: 12.5px; }
.note { color: $NOTE; }
svg { display: block; width: 100%; height: auto; }
.scroll { overflow: auto; max-height: 85vh; }
table { width: 100%; border-collapse: separate; border-spacing: 0; font-size: 13px; }
thead { position: sticky; top: 0; background: white; }
th, td { padding: 5px 10px; text-align: left; vertical-align: top; border-bottom: 1px solid $RULE; }
th { color: $MUTED; font-weight: 600; vertical-align: bottom; border-color: $BORDER; }
th[colspan] { text-align: center; }
td { white-space: pre; }
td.long { white-space: pre-wrap; overflow-wrap: anywhere; min-width: 240px; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.bold { font-weight: 600; }
.total td { background: $SHADE; }
@media print { body { background: none; } .scroll { overflow: visible; max-height: none; } thead { position: static; } }
</style>
</head>
<body>
""")


def write_web_page(contents: Contents, path: Path, task: Task) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in _page(contents, task))


def _page(contents: Contents, task: Task) -> Iterator[str]:
    report = contents.report
    yield _HEAD.substitute({ink.name: ink for ink in Ink}, title=escape(report.name))
    yield f"<header><h1>{escape(report.name)}</h1>"
    yield from _paragraphs([report.description], "")
    yield from _paragraphs([contents.subtitle], "muted")
    yield "</header>"
    for sections in side_by_side(contents.sections):
        yield '<div class="row">'
        for section in sections:
            yield from _section(section, task)
        yield "</div>"
    yield "</body>\n</html>"


def _section(section: Section, task: Task) -> Iterator[str]:
    body = section.body
    yield '<section class="figure">' if isinstance(body, KeyFigure) else "<section>"
    if section.title:
        yield f"<h2>{escape(section.title)}</h2>"
    if isinstance(body, KeyFigure):
        yield from _paragraphs([str(body.figure) or "–"], "value")
        if body.comparison:
            yield f'<p class="change" style="color: {Ink.of_change(body.is_good)}">{escape(body.comparison)}</p>'
    yield from _paragraphs(list(section.notes), "note")
    if isinstance(body, str):
        yield from _paragraphs([body], "")
    elif isinstance(body, Chart):
        from tablemill.reports.chart_drawing import chart_svg  # A page without charts needs no Qt.

        yield chart_svg(body, 900, 320)
    elif not isinstance(body, KeyFigure):
        yield from _table(Tabulation(section, _MOST_LINES, "a web page", _ADVICE), task)
    yield "</section>"


def _paragraphs(texts: list[str], look: str) -> Iterator[str]:
    return (f"<p{_classes(look)}>{escape(text)}</p>" for text in texts if text)


def _table(table: Tabulation, task: Task) -> Iterator[str]:
    yield '<div class="scroll" tabindex="0"><table><thead>'
    for cells in header_lines(table.headings):
        yield "<tr>"
        for text, span in cells:
            look = (
                f' colspan="{len(span)}"' if len(span) > 1 else _classes("number" * table.headings[span[0]].is_number)
            )
            yield f'<th scope="col"{look}>{escape(text)}</th>'
        yield "</tr>"
    yield "</thead><tbody>"
    for line in table.lines(task):
        row = []
        for at, (heading, text) in enumerate(zip(table.headings, table.texts(line), strict=True)):
            look = _classes("number" * heading.is_number, "bold" * heading.is_total, "long" * (len(text) > 40))
            indent = f' style="padding-left: {10 + 16 * line.depth}px"' if line.depth and not at else ""
            row.append(f"<td{look}{indent}>{escape(text)}</td>")
        yield f"<tr{_classes('bold' * line.is_bold, 'total' * line.is_total)}>{''.join(row)}</tr>"
    yield "</tbody></table></div>"


def _classes(*names: str) -> str:
    return f' class="{" ".join(filter(None, names))}"' if any(names) else ""
