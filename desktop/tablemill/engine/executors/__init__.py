"""Where a job's codes run. A language says what a script is written in; an executor says where it runs.

This file imports nothing, since a script's process would have to wait for it.
"""
