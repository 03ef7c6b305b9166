"""Lets a job run a chain of steps as one query, by making views of the results that only the next step reads."""

import msgspec

from tablemill.model import edits
from tablemill.model.mappings import covers
from tablemill.model.steps import sql_in, step_in
from tablemill.model.transformation import Transformation
from tablemill.sql.effects import units_of

_LONGEST_CHAIN = 16  # a warehouse's SQL may nest only so deep


def fused(document: Transformation) -> Transformation:
    codes = [code for _, _, code in document.enabled_codes()]
    mentions = [set[str]().union(*(u.mentions for u in units_of(code.script, document.language))) for code in codes]
    delete_rules = msgspec.json.encode([mapping.delete_rules for mapping in document.outputs]).decode().lower()
    depths: dict[str, int] = {}
    for at, code in enumerate(codes):
        if not (step := step_in(code.script)):
            continue
        name, depth = step.result.lower(), 1 + max((depths.get(each.lower(), 0) for each in step.inputs), default=0)
        readers = [later for later in range(at + 1, len(codes)) if name in mentions[later]]
        # Hand-written SQL on the way could change what the view reads, and a view does not keep an order.
        is_passed_on = len(readers) == 1 and all(step_in(each.script) for each in codes[at : readers[0] + 1])
        is_kept = f'"{name}"' in delete_rules or any(
            covers(m.source, name) or "{{" in m.source for m in document.outputs
        )
        if is_passed_on and not is_kept and "order" not in _words(code.script) and depth < _LONGEST_CHAIN:
            depths[name] = depth
            view = sql_in(code.script).replace("CREATE TABLE", "CREATE VIEW", 1)
            document = edits.change(document, code.key, script=step.script(view))
    return document


def _words(script: str) -> list[str]:
    return sql_in(script).lower().replace("(", " ").split()
