"""Short ways to run a transformation on the cluster."""

from tablemill.model.languages import Language
from tests.support import create


def on_spark(project, script, inputs=None, outputs=None, language=Language.SPARK, **settings):
    document = create(project, script, inputs, outputs, connection="cluster", language=language, **settings)
    project.scripts.trust.add(document, [document.variables])
    return document


def succeeds(project, document, **options):
    job = project.jobs.run(document, **options)
    assert job.problem is None, str(job.problem)
    return job
