"""The open project: the one door for the window, the command line and notebooks.

Reading is done by the methods of a project's parts, and every change is an operation that `Project.apply` carries out.
Every call may block, and is safe from any thread. Those that can take long accept a `Task`.
"""

from tablemill.api.project import Project

__all__ = ["Project"]  # the manual's import
