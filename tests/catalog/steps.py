"""Short ways to build a transformation of steps."""

from tablemill.model import step_edits
from tablemill.model.languages import Language
from tablemill.model.steps import Step
from tests.support import RESULT, draft, rows

SQL_LANGUAGES = [language for language in Language.local() if language.is_sql]


def chain(project, *steps, source="in.c-farm.eggs", **settings):
    """Each step is its id and its parameters, and reads the one before. The last is the output."""
    document = draft(project, "", {"s0": source}, {f"s{len(steps)}": RESULT}, **settings)
    for at, (id, parameters) in enumerate(steps):
        step = Step(id, (f"s{at}",), f"s{at + 1}", parameters)
        document = step_edits.append(document, step_edits.new_step_code(document, id, step))
    return document


def outcome(project, document):
    job = project.jobs.run(document)
    assert job.problem is None, str(job.problem)
    return rows(project)
