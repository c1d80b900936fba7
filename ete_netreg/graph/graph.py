"""A rooted network as arrays: the form in which all the computing sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ete_netreg.arrays import Bools, Floats, Ints
from ete_netreg.compiling import kernel
from ete_netreg.errors import NetworkError, listing
from ete_netreg.graph.lookup import places_of
from ete_netreg.spelling import option

GAMMA_SUM_TOLERANCE = 0.01 + 1e-9


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes are numbered in preorder of the major tree, so node 0 is the root.

    Edge ``v`` is the major edge into node ``v``; the root's has parent -1. The minor edges
    follow, sorted by child. A missing length, support or γ is NaN. A tip is a node that is
    no edge's parent. A graph and its arrays are never changed.
    """

    names: Sequence[str]
    parent: Ints
    child: Ints
    length: Floats
    gamma: Floats
    support: Floats
    #: Each hybrid node's tag without its "#", such as "H1".
    tags: Mapping[int, str] = field(default_factory=dict)
    #: Annotations by edge. Those of a major edge are its node's.
    features: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    #: The file said ``[&U]``.
    unrooted: bool = False

    @classmethod
    def from_tree(cls, names: Sequence[str], parent: Ints, length: Floats) -> Graph:
        """A graph without hybrids, from nodes in preorder."""
        missing = np.full(len(parent), np.nan)
        return cls(names, parent, np.arange(len(parent)), length, missing, missing)

    @property
    def num_nodes(self) -> int:
        return len(self.names)

    @property
    def num_edges(self) -> int:
        return len(self.parent)

    @cached_property
    def is_tip(self) -> Bools:
        is_tip = np.ones(self.num_nodes, dtype=bool)
        is_tip[self.parent[1:]] = False
        return is_tip

    @cached_property
    def tips(self) -> Ints:
        return self.is_tip.nonzero()[0]

    @cached_property
    def tip_names(self) -> list[str]:
        return list(compress(self.names, self.is_tip.tobytes()))

    @cached_property
    def tip_places(self) -> dict[str, int]:
        """Where each name is among the `tip_names`."""
        return places_of(self.tip_names)

    @cached_property
    def parent_edges(self) -> dict[int, list[int]]:
        """The edges into each hybrid, the major one first. The hybrids come in preorder."""
        edges: dict[int, list[int]] = {}
        for edge, hybrid in enumerate(self.child[self.num_nodes :].tolist(), self.num_nodes):
            edges.setdefault(hybrid, [hybrid]).append(edge)
        return edges

    @cached_property
    def edge_order(self) -> Ints:
        """All edges but the root's: a node's parent edges together, and before its child edges."""
        if self.num_edges == self.num_nodes:
            return np.arange(1, self.num_nodes)
        rank = _topological_rank(self.parent, self.child, self.num_nodes)
        if rank.min() < 0:
            stuck = [self.label(node) for node in self.parent_edges if rank[node] < 0]
            raise NetworkError(
                f"The network has a cycle: one of {listing(stuck)} is its own ancestor. "
                "A hybrid's parent cannot be among its descendants."
            )
        return np.argsort(rank[self.child], kind="stable")[1:]

    @cached_property
    def depth(self) -> Floats:
        """Each node's distance from the root along major edges."""
        return _depths(self.parent, self.length, self.num_nodes)

    def common_ancestor(self, nodes: Sequence[int]) -> int:
        """The last node above all of `nodes` in the major tree, which may be one of them."""
        # In preorder, the first ancestor of the last node that does not follow the first node.
        node, first = max(nodes), min(nodes)
        while node > first:
            node = int(self.parent[node])
        return node

    def label(self, node: int) -> str:
        """A node in the user's terms, for a message."""
        if node in self.tags and not self.is_tip[node]:
            return f"{self.names[node]}#{self.tags[node]}"
        if self.names[node]:
            return self.names[node]
        below = self.tips[self.tips > node]
        return f"an ancestor of {self.names[below[0]]}" if len(below) else "an unnamed node"

    def describe_hybrid(self, node: int) -> str:
        """A hybrid's tag and who descends from it, such as "H1 (above A, B and others)"."""
        children, start = self._children
        tips: list[str] = []
        seen, stack = set(), [node]
        while stack and len(tips) < 3:
            if (below := stack.pop()) not in seen:
                seen.add(below)
                tips += [self.names[below]] if self.is_tip[below] else []
                stack += children[start[below] : start[below + 1]][::-1].tolist()
        named = f"{tips[0]}, {tips[1]} and others" if len(tips) > 2 else " and ".join(tips)
        return f"{self.tags[node]} (above {named})"

    @cached_property
    def _children(self) -> tuple[Ints, Ints]:
        """Every edge's child, sorted by parent, and where each node's begin."""
        edges = self.parent.argsort(kind="stable")
        return self.child[edges], self.parent[edges].searchsorted(np.arange(self.num_nodes + 1))

    def lacks_gamma(self, hybrid: int) -> bool:
        return bool(np.isnan(self.gamma[self.parent_edges[hybrid]]).all())

    def inheritance(self, hybrid: int) -> list[float]:
        """The γ of each edge in ``parent_edges[hybrid]``, completed and rescaled to sum to 1."""
        written = self.gamma[self.parent_edges[hybrid]].tolist()
        gammas = complete_gammas(written)
        if min(gammas) < 0 or max(gammas) > 1 or abs(sum(gammas) - 1) > GAMMA_SUM_TOLERANCE:
            raise NetworkError(
                f"The γ values of hybrid {self.label(hybrid)} ({listing(written)}) are not "
                f"shares that sum to 1. Correct them, or fit with {option('inheritance', 'equal')}."
            )
        return [gamma / sum(gammas) for gamma in gammas]


def complete_gammas(written: Sequence[float]) -> list[float]:
    """Let the missing γ values of one hybrid share equally what is left of 1.

    >>> complete_gammas([0.5, float("nan"), float("nan")])
    [0.5, 0.25, 0.25]
    """
    known = [gamma for gamma in written if gamma == gamma]
    share = max(1 - sum(known), 0.0) / max(len(written) - len(known), 1)
    return [gamma if gamma == gamma else share for gamma in written]


@kernel
def _depths(parent: Ints, length: Floats, num_nodes: int) -> Floats:
    depth = np.zeros(num_nodes)
    for node in range(1, num_nodes):
        depth[node] = depth[parent[node]] + length[node]
    return depth


@kernel
def _topological_rank(parent: Ints, child: Ints, num_nodes: int) -> Ints:
    """Rank the nodes so that parents come first. Nodes on or below a cycle get -1."""
    waiting = np.zeros(num_nodes, np.int64)
    first_out = np.zeros(num_nodes, np.int64)
    next_out = np.zeros(len(parent), np.int64)
    for edge in range(1, len(parent)):
        waiting[child[edge]] += 1
        next_out[edge] = first_out[parent[edge]]
        first_out[parent[edge]] = edge
    rank = np.zeros(num_nodes, np.int64)
    for node in range(num_nodes):
        rank[node] = -1
    stack = np.zeros(num_nodes, np.int64)
    size, ranked = int(waiting[0] == 0), 0
    while size:
        size -= 1
        rank[stack[size]] = ranked
        ranked += 1
        edge = first_out[stack[size]]
        while edge:
            waiting[child[edge]] -= 1
            if waiting[child[edge]] == 0:
                stack[size] = child[edge]
                size += 1
            edge = next_out[edge]
    return rank
