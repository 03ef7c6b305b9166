"""What work asks the user before it goes on."""

from typing import NamedTuple

from tablemill.model.languages import Language


class Question(NamedTuple):
    title: str
    text: str
    verb: str  # on the button that says yes
    script: str = ""  # shown below the text, if the question is about one
    language: Language = Language.PYTHON  # of that script
