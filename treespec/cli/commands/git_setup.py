from typing import Annotated

import typer

from treespec.cli.common import remark


def command(
    undo: Annotated[bool, typer.Option("--undo", help="Remove what git-setup added.")] = False,
) -> None:
    """Make git diff say whose prediction changed, and git merge specs by their structure.

    git log -p then leaves out counts. It changes only this clone's .git folder, and may be run
    again, from any folder of the clone.

    Example: treespec git-setup
    """
    from treespec.cli.git.setup import install, uninstall

    if undo:
        uninstall()
        remark("git shows and merges specs as plain text again.")
    else:
        found = len(install())
        remark(f"git diff now compares specs by what they decide (specs in this clone: {found}).")
        remark("git merge, rebase and cherry-pick now merge them by their structure.")
        remark("For the plain text, use git diff --no-ext-diff --no-textconv.")
