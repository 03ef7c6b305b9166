"""Small dbt projects as dbt leaves them after compiling, for the tests that do not run it."""

import json
import re

from tablemill.interop.target import write_files

_RELATIONS = {"duckdb": '"farm"."main"."{}"', "snowflake": "FARM.main.{}", "bigquery": "`my-farm`.`main`.`{}`"}


def _node(kind, name, path, **facts):
    return {"resource_type": kind, "name": name, "package_name": "farm", "original_file_path": path} | facts


def model(name, sql, raw_code="", folder="models", **config):
    """`$name` in its SQL is the table of that node."""
    config = {"materialized": "table"} | config
    return _node("model", name, f"{folder}/{name}.sql", compiled_code=sql, raw_code=raw_code, config=config)


def snapshot(name, sql, **config):
    return model(name, sql, folder="snapshots", materialized="snapshot", **config) | {"resource_type": "snapshot"}


def seed(name, text, **config):
    return _node("seed", name, f"seeds/{name}.csv", text=text, config=config)


def source(name):
    return _node("source", name, "models/sources.yml", source_name="barn")


def data_test(name, sql, **config):
    return _node("test", name, f"tests/{name}.sql", compiled_code=sql, config=config)


def generic_test(kind, table, column, *others, **options):
    """As `dbt run` leaves it, without compiled SQL."""
    depends_on = {"nodes": [*others, table], "macros": [f"macro.dbt.test_{kind}"]}
    facts = {"test_metadata": {"name": kind, "kwargs": {"column_name": column} | options}, "depends_on": depends_on}
    return _node("test", f"{kind}_{table}_{column}", "models/schema.yml", attached_node=table, **facts)


def write_dbt_project(folder, *nodes, adapter="duckdb"):
    """A node's id is its name."""
    relation, files = _RELATIONS.get(adapter, _RELATIONS["duckdb"]), {"dbt_project.yml": "name: farm"}
    manifest = {"metadata": {"adapter_type": adapter}, "nodes": {}, "sources": {}}
    for node in nodes:
        sql = node.get("compiled_code", "")
        files |= {node["original_file_path"]: node["text"]} if "text" in node else {}
        manifest["sources" if "source_name" in node else "nodes"][node["name"]] = {
            "unique_id": node["name"],
            "relation_name": relation.format(node["name"]),
            "depends_on": {"nodes": re.findall(r"\$(\w+)", sql)},
            **node,
            "compiled_code": re.sub(r"\$(\w+)", lambda found: relation.format(found[1]), sql),
        }
    write_files(folder, files | {"target/manifest.json": json.dumps(manifest)})
