import sys

HIDDEN = True


def command(words: list[str]) -> None:
    """git's external diff for YAML files; git-setup installs it."""
    from treespec.cli.git.drivers import behavioural_diff

    sys.stdout.buffer.write(behavioural_diff(words))
