"""What a language model may do with a project: tools that read, and tools that propose a change for approval."""
