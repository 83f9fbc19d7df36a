"""Whether a spec that people have edited still keeps the policy that it stores."""

from treespec.errors import TreespecError
from treespec.model import Model


def broken_statements(model: Model) -> list[str]:
    """The statements under ``training`` that some row is shown to break, or that ``check`` cannot
    read for this model, as when they name a class that has gone."""
    policy = model.training.get("policy")
    if not isinstance(policy, list | tuple):
        return []
    return [text for text in policy if isinstance(text, str) and not _may_hold(model, text)]


def _may_hold(model: Model, text: str) -> bool:
    # Imported here, so that a spec with no policy does not wait for them.
    from treespec.review.policies.proving import verdict
    from treespec.review.policies.reading import read_policy

    try:
        statements = read_policy(text, model)
    except TreespecError:
        return False
    return all(verdict(model, statement).holds is not False for statement in statements)
