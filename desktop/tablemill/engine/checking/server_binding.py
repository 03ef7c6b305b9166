"""What can be known about a server's SQL without asking the server. Only a run can find a mistake in it."""

from tablemill.engine.checking.binding import Binding
from tablemill.engine.checking.script_binding import bind_script
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Problem
from tablemill.model.server_runs import check_server_mappings
from tablemill.model.tables import Column
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.sql.plan.statements import created_tables
from tablemill.storage.catalog import Catalog


def bind_on_server(document: Transformation, catalog: Catalog, unsure_ids: set[str]) -> Binding:
    binding = bind_script(document, catalog, unsure_ids)
    try:
        check_server_mappings(document)
    except InvalidInput as error:
        binding.problems.append(Problem(str(error)))
    inputs = [Relation(m.destination, tuple(Column(name, "") for name in m.columns)) for m in document.server_inputs]
    tables = {**binding.before.get(0, {}), **by_name(inputs)}
    binding.unsure |= {each.name.lower() for each in inputs}
    for index, _, code in document.enabled_codes():
        made = by_name([Relation(name) for name in created_tables([code.script], document.language)])
        binding.before[index], tables = tables, {**tables, **made}
        binding.unsure |= made.keys()
    binding.tables = tables
    return binding
