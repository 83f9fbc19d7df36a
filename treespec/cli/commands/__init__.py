"""One module for each command, named after it, with a function ``command``.

A module imports what touches rows inside its function, so that ``--help`` stays quick.
"""
