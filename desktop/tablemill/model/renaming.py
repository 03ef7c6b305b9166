"""Mappings follow a table or a bucket that is renamed."""

import dataclasses

from msgspec.structs import replace

from tablemill.model.mappings import DeleteFilter, OutputMapping
from tablemill.model.transformation import Transformation


def renamed_id(storage_name: str, renamed: dict[str, str]) -> str:
    """A table's id after the renames. `renamed` has the new id of a table or a bucket by its old one."""
    new_ids = {old.lower(): new for old, new in renamed.items()}
    bucket, dot, name = storage_name.rpartition(".")
    return new_ids.get(storage_name.lower()) or f"{new_ids.get(bucket.lower(), bucket)}{dot}{name}"


def with_renamed_mappings(document: Transformation, renamed: dict[str, str]) -> Transformation:
    def moved_filter(each: DeleteFilter) -> DeleteFilter:
        if (other := each.values_from_storage) is None or renamed_id(other.full_name, renamed) == other.full_name:
            return each
        bucket, _, name = renamed_id(other.full_name, renamed).rpartition(".")
        return replace(each, values_from_storage=replace(other, bucket_id=bucket, table=name))

    def moved_output(mapping: OutputMapping) -> OutputMapping:
        rules = (replace(r, where_filters=tuple(map(moved_filter, r.where_filters))) for r in mapping.delete_where)
        checks = tuple(replace(check, table=renamed_id(check.table, renamed)) for check in mapping.checks)
        destination = renamed_id(mapping.destination, renamed)
        return replace(mapping, destination=destination, delete_where=tuple(rules), checks=checks)

    inputs = tuple(replace(mapping, source=renamed_id(mapping.source, renamed)) for mapping in document.inputs)
    return dataclasses.replace(document, inputs=inputs, outputs=tuple(map(moved_output, document.outputs)))
