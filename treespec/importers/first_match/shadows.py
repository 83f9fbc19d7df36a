"""The rules that never win, because earlier ones take every input that they match."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

from treespec.importers.first_match.rule_space import RuleSpace, first_of

# A proof can take exponential time. A rule for which none is found in time is not reported.
_MOST_STEPS = 300_000


def shadowed_rules(space: RuleSpace, winners: int) -> Iterator[int]:
    """``winners`` is a set of rules that are known not to be shadowed."""
    doubtful = [rule for rule in range(space.fallback) if not winners >> rule & 1]
    steps_left = _MOST_STEPS
    for position, rule in enumerate(doubtful):
        allowed = max(100, 4 * steps_left // (len(doubtful) - position + 3))
        is_shadowed, n_steps = _is_shadowed(space, rule, allowed)
        steps_left -= n_steps
        if is_shadowed:
            yield rule


def _is_shadowed(space: RuleSpace, rule: int, most_steps: int) -> tuple[bool, int]:
    """Whether it is proven, and in how many steps."""
    if not all(box := space.box_of(rule)):
        return True, 0
    own = space.part(box)
    pending = [own._replace(live=own.live & ((1 << rule) - 1))]
    for step in range(most_steps):
        if not pending:
            return True, step
        part = pending.pop()
        if not part.live:
            return False, step
        if reduce(and_, part.covering, part.live):
            continue
        earlier = first_of(part.live)
        feature, _ = next(space.open_tests(part, earlier))
        taken = part.box[feature] & space.axes[feature].of_rule[earlier]
        pending.append(space.narrowed(part, feature, taken))
        pending.append(space.narrowed(part, feature, part.box[feature] ^ taken))
    return False, most_steps
