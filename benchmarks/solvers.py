"""The same question put to Veritas and to OR-Tools' CP-SAT: can a two-class ensemble's score be
above its cutoff, within bounds on the features? Each answers True, False, or None for out of time.

Neither knows missing values or categories, so the models split on numbers alone.
"""

from itertools import pairwise

import veritas
from ortools.sat.python import cp_model

from treespec.model import Split

_UNIT = 2**30


def nested_trees(model):
    """``(trees, base)``, where the second class wins if the sum is above 0. A tree is a leaf's
    score, or ``(feature, threshold, below, others)``."""
    position = {name: number for number, name in enumerate(model.features)}

    def nested(tree, index):
        node = tree.nodes[index]
        if not isinstance(node, Split):
            scores = model.outputs.scores(node)
            return scores[0] if len(scores) == 1 else scores[1] - scores[0]
        branches = [(c, child) for c, child in zip(*node, strict=True) if c.takes_values]
        chain = nested(tree, branches[0][1])
        for condition, child in branches[1:]:
            chain = position[node.feature.name], condition.first, chain, nested(tree, child)
        return chain

    return [nested(tree, 0) for tree in model.trees], sum(model.combine.base)


class Veritas:
    def __init__(self, trees, base):
        self._ensemble = veritas.AddTree(1, veritas.AddTreeType.REGR)
        self._ensemble.set_base_score(0, base)
        for nested in trees:
            tree = self._ensemble.add_tree()
            pending = [(tree.root(), nested)]
            while pending:
                index, node = pending.pop()
                if isinstance(node, float):
                    tree.set_leaf_value(index, 0, node)
                else:
                    tree.split(index, node[0], node[1])
                    pending += [(tree.left(index), node[2]), (tree.right(index), node[3])]

    def can_be_positive(self, bounds, seconds):
        """``bounds`` has, for each feature, its least value and the first that is too high. The
        settings are those of Veritas's own robustness search."""
        box = [veritas.Interval(*ends) for ends in bounds]
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        config.ignore_state_when_worse_than = 0.0
        config.stop_when_num_solutions_exceeds = 1
        search = config.get_search(self._ensemble.prune(box), box)
        reason = search.step_for(seconds, 100)
        if search.num_solutions():
            return search.get_solution(0).output > 0
        return False if reason == veritas.StopReason.NO_MORE_OPEN else None


class CpSat:
    """Kantchelian's encoding: a boolean for each threshold, and for each leaf within the bounds."""

    def __init__(self, trees, base):
        self._trees, self._base = trees, base

    def can_be_positive(self, bounds, seconds):
        model, is_below, leaves, scores = cp_model.CpModel(), {}, [], []

        def leaves_of(node):
            if isinstance(node, float):
                leaves.append(model.new_bool_var(""))
                scores.append(round(node * _UNIT))
                return leaves[-1:]
            feature, threshold, below, others = node
            low, high = bounds[feature]
            if not low < threshold < high:
                return leaves_of(others if threshold <= low else below)
            if (feature, threshold) not in is_below:
                is_below[feature, threshold] = model.new_bool_var("")
            test, left, right = is_below[feature, threshold], leaves_of(below), leaves_of(others)
            model.add_at_most_one([*left, ~test])
            model.add_at_most_one([*right, test])
            return left + right

        for tree in self._trees:
            model.add_exactly_one(leaves_of(tree))
        for one, other in pairwise(sorted(is_below)):
            if one[0] == other[0]:
                model.add_implication(is_below[one], is_below[other])
        model.add(cp_model.LinearExpr.weighted_sum(leaves, scores) > round(-self._base * _UNIT))
        solver = cp_model.CpSolver()
        solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, 1
        status = solver.solve(model)
        answers = {cp_model.OPTIMAL: True, cp_model.FEASIBLE: True, cp_model.INFEASIBLE: False}
        return answers.get(status)
