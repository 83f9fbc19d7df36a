"""Growing one tree on a dataset, with subtrees spread over threads."""

import mmap
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import in_parallel
from treespec.learning.dataset import PARALLEL_CELLS, Column, Dataset
from treespec.learning.grower import structures
from treespec.learning.grower.bounds import SMALL_NODE
from treespec.learning.grower.chance import MANY_VALUES, noise_level_of_rows
from treespec.learning.grower.encoding import sort_entries
from treespec.learning.grower.nodes import grow_subtree
from treespec.learning.grower.structures import Floats, Ints, Params, Sample, Scratch
from treespec.learning.grown_tree import GrownTree, thresholds_at
from treespec.learning.settings import Settings

# A piece with over 1/8 of the rows leaves its nodes with over 1/64 pending, for other threads to
# grow. That does not depend on the number of threads, so neither does the order of the nodes.
_SHARED_NODE, _DEFERRED_NODE = 8, 64
_MOST_HISTOGRAM_CELLS = 1 << 22
_MAPPED_BYTES = 1 << 25

# A subtree's nodes and members, and for each pending node a future, or the arguments to grow it.
_Piece = tuple[NDArray[Any], Ints, "list[Any]"]


def grow(
    data: Dataset, settings: Settings, rows: Ints | None = None, threads: int = 1
) -> GrownTree:
    """Grow on ``rows``, or on them all, as far as the settings' limits on single nodes allow.

    A large tree is grown in pieces. Each call of the kernel leaves its larger descendants pending,
    and each of those becomes another call, on any thread, since their rows do not overlap.
    """
    original, data = data, as_grown(data, settings)
    n_rows = len(data if rows is None else rows)
    is_large = n_rows * len(data.columns) >= PARALLEL_CELLS
    threads = threads if is_large else 1
    kernel = grow_subtree.sized(steps_to_grow(data, n_rows))
    params = kernel_params(data, settings, n_rows)
    sample = kernel_sample(data, params, rows, threads)

    def grow_piece(start: int, stop: int, depth: int) -> _Piece:
        size = stop - start
        is_shared = is_large and size * _SHARED_NODE > n_rows
        defer_from = n_rows // _DEFERRED_NODE if is_shared else n_rows + 1
        scratch = kernel_scratch(data, params, size)
        nodes = np.empty(2 * size, structures.NODE)
        nodes[0] = 0
        nodes[0]["start"], nodes[0]["stop"], nodes[0]["depth"] = start, stop, depth
        members = np.empty(2 * size + 64 * len(scratch.branch_of), np.int64)
        n_nodes, n_members = kernel(nodes, members, sample, params, scratch, defer_from, False)
        nodes = nodes[:n_nodes]
        pending = nodes[nodes["is_pending"]][["start", "stop", "depth"]].tolist()
        jobs = [pool.submit(grow_piece, *job) if pool else job for job in pending]
        return nodes, members[:n_members].copy(), jobs

    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    try:
        pieces = [grow_piece(0, n_rows, 0)]
        for _, _, jobs in pieces:
            pieces += [
                job.result() if isinstance(job, Future) else grow_piece(*job) for job in jobs
            ]
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    nodes, members = _joined(pieces)
    is_reweighted = data is not original
    return GrownTree(original, settings, nodes, members, sample.order, is_reweighted)


def as_grown(data: Dataset, settings: Settings) -> Dataset:
    """The data that splits are chosen on. Oversampling adds no information and bends the splits
    towards one class, so the default criterion undoes it. Leaves still count every row."""
    return data.without_oversampling if settings.has_default_criterion else data


def best_candidates(
    data: Dataset, settings: Settings, rows: Ints
) -> tuple[Any, NDArray[Any], Floats]:
    """Every column's best split of the node that holds ``rows``.

    Returns:
        The node, as a NODE; the splits, of CANDIDATE and shape (columns,); and their thresholds as
        in ``thresholds_at``, with NaN for a split that has none.
    """
    data = as_grown(data, settings)
    params = kernel_params(data, settings, len(rows))._replace(max_depth=1)
    scratch = kernel_scratch(data, params, len(rows))
    scratch.candidates["gain"] = structures.NO_SPLIT
    nodes = np.zeros(len(scratch.branch_of) + 2, structures.NODE)
    nodes[0]["stop"] = len(rows)
    members = np.empty(len(scratch.branch_of), np.int64)
    kernel = grow_subtree.sized(len(rows) * len(data.columns))
    sample = kernel_sample(data, params, rows, 1)
    entries = sample.entries.copy()  # The split that wins rearranges them.
    kernel(nodes, members, sample, params, scratch, 0, True)
    thresholds = np.full(len(data.columns), np.nan)
    for position, (column, found) in enumerate(zip(data.columns, scratch.candidates, strict=True)):
        kind, slot, cut = params.kinds[position], params.slots[position], found["cut"]
        is_threshold = structures.has_threshold(kind) and cut < found["n_present"]
        if found["gain"] == structures.NO_SPLIT or not is_threshold:
            continue
        if kind == structures.SORTED:
            sides = entries[slot][cut - 1 : cut + 1] & structures.ROW_MASK
        else:
            sides = scratch.members[params.offsets[slot] :][cut - 1 : cut + 1]
        thresholds[position] = thresholds_at([column], np.array([0]), sides[:1], sides[1:])[0]
    return nodes[0], scratch.candidates, thresholds


def steps_to_grow(data: Dataset, n_rows: int) -> int:
    """About how long plain Python would take, in the steps that ``Kernel.sized`` counts."""
    return n_rows * (len(data.columns) + 2) * n_rows.bit_length()


def split_kind(column: Column, settings: Settings) -> int:
    if column.codes is None:
        return structures.SORTED
    if column.levels is not None:
        return structures.ORDERED
    if settings.algorithm != "cart":
        return structures.MULTIWAY
    is_unordered = column.feature.is_category and not column.feature.ordered
    return structures.SUBSET if is_unordered else structures.ORDERED


def root_noise(data: Dataset, settings: Settings) -> tuple[float, Ints]:
    """``chance.noise_level`` for all the rows, and their stats."""
    data = as_grown(data, settings)
    sample, params = _unsorted_sample(data, np.arange(len(data))), kernel_params(data, settings, 0)
    total = np.empty(structures.SUMS + max(params.n_classes, 1), np.int64)
    return noise_level_of_rows.sized(len(data))(sample, params, total), total


def kernel_sample(data: Dataset, params: Params, rows: Ints | None, threads: int) -> Sample:
    """The training data as the kernel takes it, with ``rows`` sorted by each unbinned column."""
    order = np.arange(len(data)) if rows is None else np.array(rows, np.int64)
    unsorted = [column.cells for column in data.columns if column.codes is None]
    entries, labels = _empty_entries(len(unsorted), len(order)), data.labels
    in_parallel(
        lambda slot: sort_entries(entries[slot], unsorted[slot], order, labels),
        range(len(unsorted)),
        threads,
    )
    sample = _unsorted_sample(data, order, with_copies=bool(params.noise_factors.any()))
    return sample._replace(entries=entries)


def _unsorted_sample(data: Dataset, order: Ints, with_copies: bool = True) -> Sample:
    copies = data.copies if with_copies else None
    return Sample(
        labels=data.labels,
        targets=data.scaled_targets if data.classes is None else np.empty(0),
        weighted_targets=data.weighted_targets,
        weights=data.whole_weights,
        copies=np.empty(0, np.int64) if copies is None else copies.counts,
        codes=data.codes,
        order=order,
        entries=np.empty((0, 0), np.int64),
    )


def _empty_entries(n_columns: int, n_rows: int) -> Ints:
    """For a large array numpy asks for huge pages, which a virtual machine can take longer to
    supply than the sort takes. Entries are read in order, so ordinary pages serve as well."""
    n_bytes = 8 * n_columns * n_rows
    if n_bytes < _MAPPED_BYTES:
        return np.empty((n_columns, n_rows), np.int64)
    memory = mmap.mmap(-1, n_bytes, access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, np.int64).reshape(n_columns, n_rows)


def kernel_params(data: Dataset, settings: Settings, n_rows: int) -> Params:
    kinds = np.array([split_kind(column, settings) for column in data.columns], np.int64)
    is_sorted = kinds == structures.SORTED
    sizes = [column.n_codes + 1 for column in data.columns if column.codes is not None]
    # A guarded category is credited only with the gain that chance does not explain.
    n_codes = np.array([column.n_codes for column in data.columns], np.int64)
    most_unguarded = 2 if settings.has_default_criterion else MANY_VALUES
    is_guarded = (kinds == structures.SUBSET) & (n_codes > most_unguarded)
    uses_entropy = settings.uses_entropy and data.classes is not None
    counts = np.arange(n_rows + 1.0 if uses_entropy and data.weights is None else 0)
    return Params(
        kinds=kinds,
        noise_factors=is_guarded * data.design_effects,
        slots=np.where(is_sorted, is_sorted.cumsum(), (~is_sorted).cumsum()) - 1,
        offsets=np.cumsum([0, *sizes], dtype=np.uint32),
        n_classes=len(data.classes or ()),
        criterion=structures.ENTROPY if uses_entropy else structures.VARIANCE,
        is_c45=settings.algorithm == "c4.5",
        max_depth=settings.depth_limit,
        min_split=settings.split_rows(len(data)),
        min_leaf=settings.leaf_rows(len(data)),
        min_gain=data.scaled_loss(settings.min_gain or 0.0),
        count_logs=counts * np.log2(np.maximum(counts, 1)),
    )


def kernel_scratch(data: Dataset, params: Params, n_rows: int) -> Scratch:
    width, n_cells = structures.SUMS + max(params.n_classes, 1), int(params.offsets[-1])
    most_codes = max((column.n_codes for column in data.columns), default=0) + 2
    levels = max(1, min(n_rows.bit_length() + 1, _MOST_HISTOGRAM_CELLS // (width * n_cells + 1)))
    total, missing, left, block = np.zeros((4, width), np.int64)
    return Scratch(
        total,
        missing,
        left,
        block,
        histograms=np.zeros((levels, width, n_cells), np.int64),
        groups=np.empty((most_codes, width), np.int64),
        members=np.empty(n_cells, np.int64),
        ranking=np.empty(most_codes, np.int64),
        keys=np.empty(most_codes),
        branch_of=np.empty(most_codes, np.int64),
        candidates=np.zeros(len(data.columns), structures.CANDIDATE),
        goes_right=np.empty(len(data), np.uint8),
        targets=np.empty(SMALL_NODE, np.int64),
        spare=np.empty(n_rows + 1, np.int64),
        stack=np.empty((n_rows + 1, 2), np.int64),
    )


def _joined(pieces: list[_Piece]) -> tuple[NDArray[Any], Ints]:
    """Join the pieces' nodes and members. Each piece after the first is the subtree of the next
    pending node, and replaces it."""
    if len(pieces) == 1:
        return pieces[0][:2]
    nodes = np.empty(1 + sum(len(piece[0]) - 1 for piece in pieces), structures.NODE)
    piece_roots, n_nodes, n_members = [0], 1, 0
    for position, (piece, members, _) in enumerate(pieces):
        piece["first_child"] += n_nodes - 1
        by_values = (piece["kind"] == structures.SUBSET) | (piece["kind"] == structures.MULTIWAY)
        piece["low"][by_values] += n_members
        piece["high"][by_values] += n_members
        nodes[piece_roots[position]] = piece[0]
        # numpy copies records field by field, and bytes all at once.
        nodes[n_nodes : n_nodes + len(piece) - 1].view(np.uint8)[:] = piece[1:].view(np.uint8)
        piece_roots += (np.flatnonzero(piece["is_pending"]) + n_nodes - 1).tolist()
        n_nodes, n_members = n_nodes + len(piece) - 1, n_members + len(members)
    return nodes, np.concatenate([members for _, members, _ in pieces])
