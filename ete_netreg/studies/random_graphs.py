"""Random trees and networks, as graphs."""

import numpy as np

from ete_netreg.arrays import Floats, Ints, kernel
from ete_netreg.errors import LimitError, NetregError, listing
from ete_netreg.formats.newick_reader import MAX_NODES
from ete_netreg.network.building import from_edges
from ete_netreg.network.graph import Graph

TREE_KINDS = ("balanced", "random_split", "pure_birth", "birth_death", "ladder")


def tree_graph(
    size: int,
    kind: str,
    rng: np.random.Generator,
    birth: float = 1.0,
    death: float = 0.5,
    height: float | None = None,
) -> Graph:
    """A tree with `size` tips of one age, from the ages of the splits between neighbouring tips."""
    _check_size(2 * size - 1)
    if kind == "balanced":
        ages = _balanced_ages(size)
    elif kind == "ladder":
        ages = np.arange(1.0, size)
    elif kind == "random_split":
        lineages = np.arange(size, 1, -1)
        ages = rng.permutation(rng.exponential(2 / (lineages * (lineages - 1.0))).cumsum())
    elif kind in ("pure_birth", "birth_death"):
        # Given the number of living tips, the splits' ages and the origin's are independent
        # draws from one distribution, of which the origin's is the greatest (Gernhard 2008).
        growth = birth - death * (kind == "birth_death")
        odds = 1 / rng.random(size) - 1
        ages = np.log1p(growth / birth * odds) / growth if growth else odds / birth
        ages = np.delete(ages, ages.argmax())
    else:
        raise NetregError(f"Unknown kind of tree {kind!r}. Choose from {listing(TREE_KINDS)}.")
    parent, age = _tree_of_splits(ages if height is None else ages * (height / ages.max()))
    length = age[parent] - age
    length[0] = 0.0
    numbers = iter(range(1, size + 1))
    names = ["" if is_split else f"t{next(numbers)}" for is_split in (age > 0).tolist()]
    return Graph.from_tree(names, parent, length)


def network_graph(
    size: int, hybrids: int, rng: np.random.Generator, gamma: float | None, height: float | None
) -> Graph:
    """Lineages multiply at rate 1 each. At `hybrids` of those events two of them cross."""
    _check_size(2 * size - 1 + 2 * hybrids)
    is_cross = rng.permutation(size - 2) < hybrids
    times = rng.exponential(1 / np.arange(2.0, size + 1)).cumsum()
    times *= 1.0 if height is None else height / times[-1]
    picks = rng.random((size - 2, 2))
    shares = iter(
        (rng.uniform(0.1, 0.9, hybrids) if gamma is None else np.full(hybrids, gamma)).tolist()
    )
    # Node i is the lower end of edge i. Each living lineage is listed by the node above it.
    parent, time, gammas, living = [-1], [0.0], [np.nan], [0, 0]
    second_parents: list[tuple[int, int, float]] = []

    def add_node(above: int, now: float, share: float = np.nan) -> int:
        parent.append(above)
        time.append(now)
        gammas.append(share)
        return len(parent) - 1

    for crosses, now, (first, second) in zip(
        is_cross.tolist(), times.tolist(), picks.tolist(), strict=False
    ):
        one = int(first * len(living))
        newest = living[one] = add_node(living[one], now)
        if crosses:
            other, share = (one + 1 + int(second * (len(living) - 1))) % len(living), next(shares)
            living[other] = add_node(living[other], now)
            newest = add_node(newest, now, share)
            second_parents.append((living[other], newest, 1 - share))
        living.append(newest)
    names = [""] * len(parent) + [f"t{number + 1}" for number in range(size)]
    for above in living:
        add_node(above, times[-1])

    parents = np.array(parent + [edge[0] for edge in second_parents])
    children = np.array([*range(len(parent)), *(edge[1] for edge in second_parents)])
    depth = np.array([*time, 0.0])  # The last entry is for the root's parent, -1.
    all_gammas = np.array(gammas + [edge[2] for edge in second_parents])
    return from_edges(names, parents, children, depth[children] - depth[parents], gamma=all_gammas)[
        0
    ]


def _check_size(num_nodes: int) -> None:
    if num_nodes > MAX_NODES:
        raise LimitError(f"That makes {num_nodes:,} nodes; the limit for a network is 5 million.")


def _balanced_ages(size: int) -> Floats:
    """Halve the tips again and again. Each level of splits is one unit younger."""
    ages = np.empty(size - 1)
    first, end, age = np.array([0]), np.array([size]), (size - 1).bit_length()
    while len(first):
        middle = (first + end) // 2
        ages[middle - 1] = age
        first, end = np.concatenate([first, middle]), np.concatenate([middle, end])
        first, end, age = first[end - first > 1], end[end - first > 1], age - 1
    return ages


@kernel
def _tree_of_splits(ages: Floats) -> tuple[Ints, Floats]:
    """Parents and ages in preorder. Split i parts tip i from tip i + 1; the oldest is the root."""
    # In the row tip, split, tip, …, each node's parent is the younger of its nearest elders.
    count = 2 * len(ages) + 1
    age = np.zeros(count)
    for split in range(len(ages)):
        age[2 * split + 1] = ages[split]
    left, right = np.zeros(count, np.int64), np.zeros(count, np.int64)
    stack, size = np.zeros(count, np.int64), 0
    for node in range(count):
        while size and age[stack[size - 1]] < age[node]:
            size -= 1
            left[node] = stack[size]
        if size:
            right[stack[size - 1]] = node
        stack[size] = node
        size += 1

    parent, ordered, above = np.zeros(count, np.int64), np.zeros(count), np.zeros(count, np.int64)
    above[stack[0]], size = -1, 1
    for number in range(count):
        size -= 1
        node = stack[size]
        parent[number], ordered[number] = above[node], age[node]
        if node % 2:
            above[left[node]] = above[right[node]] = number
            stack[size], stack[size + 1] = right[node], left[node]
            size += 2
    return parent, ordered
