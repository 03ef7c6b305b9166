"""What an MCP client needs in its settings to start this installation's server on a project."""

import json
import sys
from pathlib import Path


def client_settings(project: Path, with_values: bool = True) -> str:
    program = Path(sys.executable)
    if getattr(sys, "frozen", False):  # the program of a bundle's window has no standard input on Windows
        program, start = program.with_name(f"tablemill{program.suffix}"), []
    else:
        start = ["-P", "-m", "tablemill"]
    arguments = [*start, "mcp", "--project", str(project), *["--no-values"] * (not with_values)]
    servers = {"tablemill": {"command": str(program), "args": arguments}}
    return json.dumps({"mcpServers": servers}, indent=2, ensure_ascii=False)
