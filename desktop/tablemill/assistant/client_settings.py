"""What an MCP client needs in its settings to start this installation's server on a project."""

import json
import sys
from pathlib import Path


def client_settings(project: Path, with_values: bool = True) -> str:
    start = [] if getattr(sys, "frozen", False) else ["-P", "-m", "tablemill"]
    arguments = [*start, "mcp", "--project", str(project), *["--no-values"] * (not with_values)]
    servers = {"tablemill": {"command": sys.executable, "args": arguments}}
    return json.dumps({"mcpServers": servers}, indent=2, ensure_ascii=False)
