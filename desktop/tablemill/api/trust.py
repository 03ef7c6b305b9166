"""Keeps trust in step with the user's own edits, so that only what came from elsewhere is asked about."""

from collections.abc import Sequence

from tablemill.api.services import Services
from tablemill.engine.resolving import resolve
from tablemill.model.changes import DocumentChange
from tablemill.model.documents import AnyDocument
from tablemill.model.flows import Flow, RunTask
from tablemill.model.jobs import Status
from tablemill.model.shared_code import linked, users_of
from tablemill.model.transformation import Transformation
from tablemill.model.trust import code_digests, package_digests, script_digests, value_digests
from tablemill.model.variables import Values
from tablemill.project.permissions import Permission
from tablemill.project.trust import Trusted, TrustedScripts

_JOBS_TO_LOOK_AT = 100  # of each script


def trust_own_edit(project: Services, change: DocumentChange, is_whole_script: bool) -> None:
    """What the edit added is the user's. A script stays trusted if it was, or if the user gave all of it."""
    before, after = change.before, change.after
    with TrustedScripts(project.folder).changing() as trusted:
        trusted.note_foreign(_settings(before))
        trusted.settings |= _settings(after).difference(_settings(before), trusted.foreign)
        if not isinstance(after, Transformation) or (after.is_local_sql and change.kind != "shared code"):
            return
        before = before if isinstance(before, Transformation) else Transformation(after.id, after.name)
        snippets = project.shared_code.listing().documents
        earlier = [before if change.kind == "shared code" and each.id == after.id else each for each in snippets]
        shared = {digest for each in earlier for digest in code_digests(each)}
        edits = [(linked(before, earlier), linked(after, snippets))]
        if change.kind == "shared code":
            scripts = [*project.transformations.listing().documents, *project.workspaces.listing().documents]
            users = (user for user in users_of(after.id, scripts) if not user.is_local_sql)
            edits += [(linked(user, earlier), linked(user, snippets)) for user in users]
        if is_whole_script:  # the links in it still lead to code that the user did not give
            trusted.add_script(after)
            edits[0] = (after, edits[0][1])
        for old, new in edits:
            _carry_over(trusted, old, new, shared)


def value_sets_of(project: Services, document: Transformation) -> list[Values]:
    """The values of each way in which the project can run a transformation: by itself, and in its flows."""
    tasks = (task for flow in project.flows.listing().documents for task in flow.tasks() if isinstance(task, RunTask))
    own = [document.values(name) for name in ("", *document.value_sets)]
    return [*own, *(_values_of(task) for task in tasks if task.transformation == document.id)]


def adopt_project_trust(project: Services) -> None:
    """Version 0.1 trusted a project as a whole. Of its scripts, those stay trusted that have run here as they are."""
    permission, snippets = Permission(project.folder, "scripts"), project.shared_code.listing().documents
    for document in project.transformations.listing().documents if permission.is_granted else ():
        if not document.language.is_sql:
            script, jobs = linked(document, snippets), project.jobs.history(document.id, _JOBS_TO_LOOK_AT)
            good = (job for job in jobs if job.status is Status.SUCCESS)
            if ran := [job.variables for job in good if resolve(script, job.variables).digest() == job.definition]:
                TrustedScripts(project.folder).add(script, ran)
    permission.set(False)


def _carry_over(trusted: Trusted, old: Transformation, new: Transformation, shared: set[str]) -> None:
    """`shared` are the codes of the shared code, which an edit may link to or copy without having typed them."""
    known = trusted.digests()
    if not script_digests(old) <= known:
        trusted.note_foreign(script_digests(old) | code_digests(old))
    elif (script_digests(new) | code_digests(new)).difference(known).isdisjoint([*trusted.foreign, *shared]):
        trusted.add_script(new)


def _settings(document: AnyDocument | None) -> set[str]:
    if isinstance(document, Transformation):
        return package_digests(document) | value_digests([document.variables, *document.value_sets.values()])
    tasks: Sequence[object] = list(document.tasks()) if isinstance(document, Flow) else []
    return value_digests(_values_of(task) for task in tasks if isinstance(task, RunTask))


def _values_of(task: RunTask) -> Values:
    return {name: str(value) for name, value in task.variables.items()}
