"""`tablemill mcp`, driven by the official client over standard input and output."""

import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from tablemill.assistant.client_settings import client_settings
from tests.support import ENDLESS, RESULT, command, create, rows, table_ids, upload

EGGS = "in.c-farm.eggs"
TOTAL = "CREATE TABLE result AS SELECT sum(n) AS n FROM eggs"
YES = ElicitResult(action="accept", content={"approve": True})


def talk(project, conversation, *options, user=None, **settings):
    """The server starts as Help's snippet says. `user` answers each question; without her the client cannot ask."""
    (server,) = json.loads(client_settings(project.path))["mcpServers"].values()
    parameters = StdioServerParameters(
        command=server["command"], args=[*server["args"], *options], env=dict(os.environ)
    )

    async def respond(_context, request):
        return user(request.message)

    async def connected():
        async with Client(parameters, elicitation_callback=user and respond, **settings) as client:
            await conversation(client)

    asyncio.run(connected())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_change_is_put_to_the_user_with_its_content(farm, mode):
    questions, replies = [], []

    def user(question):
        questions.append(question)
        return replies.pop()()

    def yes_after_new_data():
        upload(farm, EGGS, "hen,n\na,42\n")
        return YES

    async def conversation(client):
        mappings = {
            "inputs": [{"source": EGGS, "destination": "eggs"}],
            "outputs": [{"source": "result", "destination": RESULT}],
        }
        wrong = await client.call_tool("create_transformation", {"name": "T", "script": f"{TOTAL}s", **mappings})
        assert wrong.is_error and "eggss" in wrong.content[0].text and not questions
        replies.append(lambda: YES)
        await client.call_tool("create_transformation", {"name": "T", "script": TOTAL, **mappings})
        assert TOTAL in questions[0] and "| added | 12" in questions[0]
        for reply in (
            lambda: ElicitResult(action="decline"),
            lambda: ElicitResult(action="cancel"),
            lambda: ElicitResult(action="accept", content={"approve": False}),
            yes_after_new_data,
        ):
            replies.append(reply)
            assert (await client.call_tool("run_job", {"config_id": "t"})).is_error and table_ids(farm) == [EGGS]
        replies.extend([lambda: YES] * 2)
        assert not (await client.call_tool("run_job", {"config_id": "t"})).is_error and rows(farm) == [("42",)]
        await client.call_tool("undo")
        assert table_ids(farm) == [EGGS] and f"{RESULT}: 1 row → no table" in questions[-1]

    talk(farm, conversation, user=user, mode=mode)


def test_a_client_that_cannot_ask_may_read_and_do_only_what_is_allowed(farm):
    create(farm, TOTAL, {"eggs": EGGS})

    async def conversation(client):
        tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
        assert tools["query_data"] and not tools["update"]
        found = await client.call_tool("query_data", {"sql": "SELECT 40 + 2"})
        assert not found.is_error and "42" not in found.content[0].text
        refused = await client.call_tool("update")
        assert refused.is_error and "--allow update" in refused.content[0].text and table_ids(farm) == [EGGS]
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(client.call_tool("query_data", {"sql": ENDLESS}), 0.5)
        assert not (await client.call_tool("run_job", {"config_id": "t"})).is_error
        assert await asyncio.wait_for(asyncio.to_thread(rows, farm), 20) == [("12",)]  # the query has let go of Storage

    talk(farm, conversation, "--allow", "run_job", "--no-values")


def test_only_a_tool_that_changes_something_can_be_allowed(farm):
    done = command(farm, "mcp", "--allow", "everything")
    assert done.returncode == 1 and "create_transformation" in done.stderr and not done.stdout
