import typer

HIDDEN = True


def command(words: list[str]) -> None:
    """git's merge driver for YAML files; git-setup installs it."""
    from treespec.cli.git.merge_driver import CONFLICT, merge_file

    raise typer.Exit(0 if merge_file(words) else CONFLICT)
