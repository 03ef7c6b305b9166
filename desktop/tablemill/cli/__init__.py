"""The command line, with one module for each noun. It parses arguments, calls an operation or a read, and prints."""
