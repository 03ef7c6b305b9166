"""The shapes that `--json` prints."""

from tablemill.model.tables import Snapshot, Table
from tablemill.model.transformation import Transformation, storage_object


def table_data(table: Table) -> dict[str, object]:
    return {
        "id": str(table.id),
        "rows": table.row_count,
        "columns": table.columns,
        "updated_at": table.updated_at,
        "updated_by": table.updated_by,
        "description": table.description,
        "primary_key": table.primary_key,
        "alias_of": table.alias and {"id": str(table.alias.source), "filter": table.alias.filter},
        "file": table.file,
        "notes": [note.text for note in table.notes],
    }


def snapshot_data(snapshot: Snapshot) -> dict[str, object]:
    table = snapshot.table
    return {"id": snapshot.id, "name": snapshot.name, "made_at": snapshot.made_at, "table": table_data(table)}


def transformation_summary(document: Transformation) -> dict[str, object]:
    fields = {"id": document.id, "name": document.name, "folder": document.folder}
    return fields | {"backend": document.language, "description": document.description}


def transformation_data(document: Transformation) -> dict[str, object]:
    return transformation_summary(document) | {
        "variables": document.variables,
        "value_sets": document.value_sets,
        "query_timeout": document.query_timeout,
        "packages": document.packages,
        "storage": storage_object(document),
        "blocks": [
            {
                "name": block.name,
                "disabled": block.disabled,
                "codes": [{"name": c.name, "disabled": c.disabled, "script": c.script} for c in block.codes],
            }
            for block in document.blocks
        ],
    }
