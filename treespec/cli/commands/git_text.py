import sys
from pathlib import Path

HIDDEN = True


def command(path: Path) -> None:
    """git's text conversion for YAML files; git-setup installs it."""
    from treespec.cli.git.drivers import text_without_counts

    sys.stdout.buffer.write(text_without_counts(path))
