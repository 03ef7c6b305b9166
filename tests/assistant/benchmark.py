"""Gives a model the 20 tasks through the panel's own conversation, approves all, and judges the resulting rows.

    python -m tests.assistant.benchmark http://localhost:11434/v1 MODEL [--tools]

It prints a line of JSON for each task, and then the totals. An API key is the one that the panel keeps for the address.
A retry follows only an error, so a task that is right without one is what a run without retries would have got right.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from tablemill.api import Project
from tablemill.assistant.conversation import Conversation
from tablemill.assistant.previews import checked
from tablemill.assistant.settings import ModelServer
from tablemill.assistant.transcript import EntryKind
from tablemill.assistant.wishes import Intent, Subject, Wish
from tablemill.model.task import Task
from tests.assistant.tasks import TASKS
from tests.support import create, draft, rows, table_ids

_NOT_SHOWN = (EntryKind.REQUEST, EntryKind.SUMMARY)


def run_benchmark(server, folder, tasks=TASKS):
    """Yields each task's result as soon as it is known."""
    for number, task in enumerate(tasks, 1):
        with Project.create(folder / str(number), task.example) as project:
            yield {"task": number, "wish": task.wish} | _attempt(project, task, server)


def same_rows(found, expected):
    """The order and names of columns and the order of rows do not count. Numbers count to two decimals."""

    def plain(cell):
        try:
            return f"{float(cell):.2f}"
        except (TypeError, ValueError):
            return str(cell)

    found, expected = (Counter(tuple(sorted(map(plain, row))) for row in side) for side in (found, expected))
    return found == expected


def _attempt(project, task, server):
    inputs = {table_id.rpartition(".")[2]: table_id for table_id in table_ids(project)}
    subject = None
    if task.given:
        used = {name: table_id for name, table_id in inputs.items() if f" {name}" in task.given}
        document = create(project, f"CREATE TABLE result AS\n{task.given};", used)
        findings = checked(project, document, Task()).findings if task.intent is Intent.FIX else ()
        subject = Subject("transformation", document.id, 0, problem=findings[0].problem.message if findings else "")
    conversation = Conversation(project)
    conversation.ask(Wish(task.wish, task.intent, subject), server, Task())
    while conversation.is_waiting:
        conversation.answer(len(conversation.entries) - 1, True, Task())
    retries = sum(entry.kind is EntryKind.RETRY for entry in conversation.entries)
    if task.intent is Intent.QUERY:
        results = [entry.tables[0].cells[1:] for entry in conversation.entries if entry.kind is EntryKind.ROWS][-1:]
    else:
        if subject and project.transformations.get(subject.id) != document:
            project.jobs.run(project.transformations.get(subject.id))
        results = [rows(project, table_id) for table_id in table_ids(project) if table_id not in inputs.values()]
    expected = "out.c-benchmark.expected"
    project.jobs.run(draft(project, f"CREATE TABLE e AS {task.answer}", inputs, {"e": expected}, name="expected"))
    is_right = len(results) == 1 and same_rows(results[0], rows(project, expected))
    said = [e.difference or e.code or e.text for e in conversation.entries if e.kind not in _NOT_SHOWN]
    return {"right": is_right, "gave_rows": bool(results), "retries": retries, "said": said}


def totals(results):
    return {
        "tasks": len(results),
        "right_without_retries": sum(each["right"] and not each["retries"] for each in results),
        "right_with_retries": sum(each["right"] for each in results),
        "wrong_rows": sum(each["gave_rows"] and not each["right"] for each in results),
    }


def report(server):
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for result in run_benchmark(server, Path(folder)):
            print(json.dumps(result), flush=True)
            results.append(result)
    print(json.dumps({"model": server.model} | totals(results)))
    return totals(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("model")
    parser.add_argument("--tools", action="store_true", help="The model calls tools.")
    arguments = parser.parse_args()
    report(ModelServer(arguments.address, arguments.model, arguments.tools))
