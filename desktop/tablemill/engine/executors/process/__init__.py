"""Python and R transformations: each run is a child process in a folder of its own."""
