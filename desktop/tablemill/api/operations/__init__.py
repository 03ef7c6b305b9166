"""Each thing that a user can do to a project, as a typed request. There is one module for each subject."""
