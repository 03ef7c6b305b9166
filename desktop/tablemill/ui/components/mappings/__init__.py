"""The cards and dialogs for a script's inputs and outputs."""
