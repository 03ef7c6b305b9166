"""A workspace in JupyterLab: the server, the tables that pass both ways, and cells as a transformation."""
