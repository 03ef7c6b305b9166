"""`tablemill mcp`: the assistant's tools for any MCP client. Nothing else imports the SDK."""
