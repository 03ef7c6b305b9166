"""The wells that columns are dragged into to shape a pivot or a chart, and the dialog for a format."""
