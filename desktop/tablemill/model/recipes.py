"""Steps that were done in OpenRefine's page, and the code that they become."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct

from tablemill.model.mappings import InputMapping
from tablemill.model.names import unused_name
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.variables import PLACEHOLDER

Step = dict[str, Any]  # an operation, as OpenRefine's Extract gives it


class RefineWork(Struct, frozen=True):
    source: InputMapping
    id: str  # of the transformation that has the `kept` steps, if there is one
    kept: list[Step]
    steps: list[Step]  # OpenRefine's whole history

    @property
    def continues(self) -> bool:
        """Whether the history still begins with the steps that the transformation has."""
        return self.steps[: len(self.kept)] == self.kept

    @property
    def new_steps(self) -> list[Step]:
        return self.steps[len(self.kept) :] if self.continues else self.steps


def with_steps(document: Transformation, steps: Sequence[Step]) -> Transformation:
    """Adds them as its last code. Braces in the user's data stay text, and are not taken for a variable."""
    script = json.dumps(steps, indent=2, ensure_ascii=False)
    script = PLACEHOLDER.sub(lambda found: found[0].replace("{", "\\u007b"), script)
    code = Code(unused_name("From OpenRefine", (code.name for _, code in document.codes())), script)
    if not document.blocks or document.blocks[-1].disabled:
        return replace(document, blocks=(*document.blocks, Block("Recipe", (code,))))
    *earlier, last = document.blocks
    return replace(document, blocks=(*earlier, replace(last, codes=(*last.codes, code))))
