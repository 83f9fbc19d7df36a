"""Random edits to random specs. The truth is the same edits, made one after the other."""

import copy
import itertools
import random
import re
from dataclasses import dataclass, field, replace

import pytest
import yaml

import treespec
from tests.review.material import seeds
from tests.support.fuzzing import fuzz
from tests.support.random_models import (
    KINDS,
    deep_model,
    probes,
    random_format_2_model,
    random_model,
    random_rows,
)
from tests.support.reference import decide
from treespec.model import ClassLeaf, Interval, Model, ScoreLeaf, Split, Tree, ValueLeaf
from treespec.model.conditions import anything, only_missing
from treespec.model.floats import above
from treespec.review.merge_report import MergeReport
from treespec.review.merging.specs import merge_versions
from treespec.review.merging.versions import Version


@dataclass
class Node:
    """A node that keeps its ``name`` through edits."""

    name: tuple
    leaf: object = None
    conditions: list = field(default_factory=list)
    children: list = field(default_factory=list)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


def editable(tree, number, index=0):
    if not isinstance(node := tree.nodes[index], Split):
        return Node((number, index), node)
    children = [editable(tree, number, child) for child in node.children]
    return Node((number, index), None, list(node.conditions), children)


def with_edits(model, edits):
    roots = [editable(tree, number) for number, tree in enumerate(model.trees)]
    for edit, name, seed in edits:
        for node in [node for root in roots for node in root.walk() if node.name == name][:1]:
            edit(node, model, random.Random(seed))

    def expand(node):
        return node.leaf if node.leaf else list(zip(node.conditions, node.children, strict=True))

    trees = [Tree.build(root, expand, t.output) for root, t in zip(roots, model.trees, strict=True)]
    return replace(model, trees=trees)


def write_note(node, model, rng):
    if node.leaf:
        node.leaf = node.leaf._replace(note=f"note # {rng.random()}")


def recount(node, model, rng):
    if node.leaf:
        node.leaf = node.leaf._replace(rows=rng.randrange(10**6))


def relabel(node, model, rng):
    if isinstance(node.leaf, ScoreLeaf):
        node.leaf = node.leaf._replace(score=tuple(rng.random() for _ in node.leaf.score))
    elif isinstance(node.leaf, ValueLeaf):
        node.leaf = node.leaf._replace(predict=rng.random())
    elif isinstance(node.leaf, ClassLeaf) and node.leaf.predict is not None:
        node.leaf = node.leaf._replace(predict=rng.choice(model.classes))


def move_threshold(node, model, rng):
    for at, (low, high) in enumerate(itertools.pairwise(node.conditions)):
        if isinstance(low, Interval) and high.takes_values and low.feature.type == "number":
            cut = low.last + abs(low.last) * rng.random() / 100 + 1e-9
            if cut < high.last:
                node.conditions[at : at + 2] = (
                    low._replace(last=cut),
                    high._replace(first=above(cut)),
                )
                return


def move_missing(node, model, rng):
    if node.conditions and all(condition.takes_values for condition in node.conditions):
        taker = rng.randrange(len(node.conditions))
        node.conditions = [c.with_missing(at == taker) for at, c in enumerate(node.conditions)]


def lower(node, model, rng):
    feature = rng.choice(list(model.features.values()))
    other = Node((), rng.choice([n.leaf for n in node.walk() if n.leaf])._replace(note="new"))
    node.children = [copy.copy(node), other]
    node.conditions = [anything(feature).with_missing(False), only_missing(feature)]
    node.name, node.leaf = (), None


def prune(node, model, rng):
    node.leaf = rng.choice([n.leaf for n in node.walk() if n.leaf])
    node.name, node.conditions, node.children = (), [], []


def raise_child(node, model, rng):
    if node.children:
        vars(node).update(vars(rng.choice(node.children)))


IN_PLACE = [write_note, recount, relabel, move_threshold, move_missing]


def some_model(seed):
    make = random_model if seed % 2 else random_format_2_model
    return make(
        seed, KINDS[seed % len(KINDS)] if seed % 3 else "tree", awkward=seed % 5 == 0, depth=3
    )


def all_edits(model, rng, kinds):
    names = [(t, i) for t, tree in enumerate(model.trees) for i in range(tree.n_nodes)]
    edits = [(kind, name, rng.random()) for kind in kinds for name in names]
    return rng.sample(edits, len(edits))


def merged(*texts, style="merge"):
    return MergeReport(merge_versions(*(Version.read(t.encode(), "spec") for t in texts), style))


def with_comments(text, rng, word):
    lines = text.split("\n")
    plain = [at for at, line in enumerate(lines) if re.match(r" *\w", line)]
    for at in rng.sample(plain, 2):
        comment = f"# {word} {at}"
        lines[at] = rng.choice([f"{lines[at]}  {comment}", f"{comment}\n{lines[at]}"])
    return "\n".join(lines)


@pytest.mark.parametrize("seed", seeds(quick=6, total=20))
def test_an_unchanged_side_gives_the_others_bytes(seed):
    model, rng = some_model(seed), random.Random(seed)
    base = treespec.dumps(model)
    other = treespec.dumps(with_edits(model, all_edits(model, rng, [*IN_PLACE, lower, prune])[:4]))
    other = with_comments(other, rng, "why").replace("\n", "\r\n").rstrip()
    assert merged(base, base, other).text == merged(base, other, base).text == other
    assert merged(base, other, other).text == other


@pytest.mark.parametrize("seed", seeds(quick=13, total=54))
def test_disjoint_edits_and_all_comments_survive(seed):
    model, rng = some_model(seed), random.Random(seed)
    edits = all_edits(model, rng, IN_PLACE)[: rng.choice([4, 12, 40])]
    texts = [treespec.dumps(with_edits(model, own)) for own in ([], edits[::2], edits[1::2])]
    expected = treespec.dumps(with_edits(model, edits))
    assert merged(*texts).text == expected
    texts[1:] = with_comments(texts[1], rng, "ours"), with_comments(texts[2], rng, "theirs")
    result = merged(*texts)
    assert treespec.dumps(result.model) == expected
    assert len(re.findall("# (?:ours|theirs)", result.text)) == 4


@pytest.mark.parametrize("seed", seeds(quick=22, total=90))
def test_any_edits_merge_alike_either_way_or_conflict(seed):
    model, rng = some_model(seed), random.Random(seed)
    kinds = [*IN_PLACE, lower, prune, raise_child]
    ours, theirs = (with_edits(model, all_edits(model, rng, kinds)[:5]) for _ in range(2))
    base, one, other = map(treespec.dumps, (model, ours, theirs))
    result, swapped = merged(base, one, other), merged(base, other, one)
    assert bool(result.conflicts) == bool(swapped.conflicts) == ("<<<<<<<" in result.text)
    # New notes, thresholds and scores are random numbers, so each can be looked for.
    for number in re.findall(r"\d\.\d{9,}", one + other):
        assert number in base or number in result.text
    if result.conflicts:
        hunk = re.compile(r"^<{7} ours\n(.*?)^={7}\n(.*?)^>{7} theirs\n", re.DOTALL | re.MULTILINE)
        for side in (r"\1", r"\2"):
            assert treespec.loads(hunk.sub(side, result.text))
    else:
        assert treespec.dumps(treespec.loads(result.text)) == treespec.dumps(swapped.model)


@pytest.mark.parametrize("seed", seeds(quick=10, total=40))
def test_surprises_are_exactly_the_rows_that_a_plain_walk_finds(seed):
    model, rng = random_format_2_model(seed, awkward=False, depth=3), random.Random(seed)
    edits = all_edits(model, rng, [relabel, move_threshold, move_missing])[:16]
    sides = [with_edits(model, own) for own in ([], edits[::2], edits[1::2])]
    result = treespec.merge(*sides)
    rows = [row for side in sides for row in random_rows(side, seed, 40)]
    plain = {name: probes(model, feature)[0] for name, feature in model.features.items()}
    for row in rows + [plain | surprise.example for surprise in result.surprises]:
        base, ours, theirs, got = (decide(m, row)[0] for m in (*sides, result.model))
        is_lost = (ours not in (base, got)) or (theirs not in (base, got))
        expected = [(base, ours, theirs, got)] * (is_lost or got not in (ours, theirs))
        found = [s for s in result.surprises if s.region.takes(row)]
        assert [(s.base, s.ours, s.theirs, s.merged) for s in found] == expected


@pytest.mark.parametrize("seed", seeds(quick=3, total=10))
def test_awkward_names_in_another_writers_layout(seed):
    model, rng = some_model(10 * seed), random.Random(10 * seed)
    edits = all_edits(model, rng, IN_PLACE)[:12]
    models = [with_edits(model, own) for own in ([], edits[::2], edits[1::2], edits)]
    documents = [yaml.safe_load(treespec.dumps(one)) for one in models]
    for flow in (False, None, True):
        texts = [yaml.safe_dump(d, sort_keys=False, default_flow_style=flow) for d in documents]
        assert merged(*texts[:3]).model == treespec.loads(texts[3])


@pytest.mark.parametrize("first", seeds(quick=1, total=10))
def test_damaged_text_merges_or_is_refused(first):
    base = with_comments(treespec.dumps(some_model(first + 1)), random.Random(first), "why")
    theirs = f"# Seen.\n{base}".replace("}\n", " }\n")

    def check(ours):
        result = merged(base, ours, theirs)
        assert result.conflicts or result.model == treespec.loads(ours)

    fuzz(check, [base], range(300 * first, 300 * first + 300))


def test_the_deepest_tree():
    base = treespec.dumps(deep_model(499))
    ours, theirs = base.replace(" 498", " 498.5"), base.replace(" 497", " 497.5")
    assert merged(base, ours, theirs).text == ours.replace(" 497", " 497.5")
    assert isinstance(treespec.merge(*map(treespec.loads, (base, ours, theirs))).model, Model)
