"""What a Python or R script took for granted in Keboola's container."""

import re
from dataclasses import replace

from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.languages import Language
from tablemill.model.migration import Report
from tablemill.model.transformation import Code, Transformation

_DATA_FOLDER = re.compile(r"""^(\w*['"]+)/data(?:/+(?=[^'"/])|(/?)(?=['"]))""")
_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]+(keboola\.component|\w+)", re.MULTILINE)
# Scripts import these without declaring them.
_USUAL_PACKAGES = {name: name for name in ("pandas", "scipy", "matplotlib", "requests", "keboola.component")}
_USUAL_PACKAGES |= {"sklearn": "scikit-learn"}


def adapted(document: Transformation, subject: str, report: Report) -> Transformation:
    if document.language.is_sql:
        return document

    def relative(code: Code) -> Code:
        script = "".join(
            _DATA_FOLDER.sub(_in_place_of_data, token.text) if token.kind is TokenKind.STRING else token.text
            for token in tokenize(code.script, document.language)
        )
        if script != code.script:
            report.note(subject, f'Paths that began with /data/ are now relative, in the code "{code.name}".')
        return replace(code, script=script)

    blocks = tuple(replace(block, codes=tuple(map(relative, block.codes))) for block in document.blocks)
    text = "\n".join(code.script for _, code in document.codes())
    declared = {re.split(r"[^\w.-]", package)[0].lower() for package in document.packages}
    imported = (_USUAL_PACKAGES.get(name, "") for name in _IMPORT.findall(text) if document.language is Language.PYTHON)
    if added := [name for name in dict.fromkeys(imported) if name and name not in declared]:
        report.note(subject, f"It imports {', '.join(added)} without declaring that. Added to its packages.")
    return replace(document, blocks=blocks, packages=(*document.packages, *added))


def _in_place_of_data(found: re.Match[str]) -> str:
    return found[1] if found[2] is None else f"{found[1]}.{found[2]}"
