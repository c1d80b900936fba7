"""A network, its taxa and a process: the Gaussian system for any θ."""

import copy
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ete_netreg.arrays import Floats, Ints
from ete_netreg.checks import checked_choice, checked_number
from ete_netreg.compiling import kernel
from ete_netreg.engine.lanes import LANES, any_positive, gather, if_positive, load, splat, store
from ete_netreg.engine.plan import Plan
from ete_netreg.engine.splitting import saves_time, split_plan
from ete_netreg.engine.system import Layout, System
from ete_netreg.errors import NetregError, NetworkError
from ete_netreg.evolution.parameters import SHARE, TAU, Theta, theta_of
from ete_netreg.evolution.processes import Edges, Lambda, Process
from ete_netreg.evolution.validity import prune_for_fit, require_agreeing_paths
from ete_netreg.graph.graph import Graph
from ete_netreg.graph.polytomies import Polytomies
from ete_netreg.options import TAU_BOUNDS

# With fewer edges, a whole sweep costs less than keeping track of two stages.
_FEWEST_TO_SPLIT = 500


class Transition(NamedTuple):
    """What a process gives: matrices with a row per θ. A side is 1 where all entries are equal."""

    #: w and d, by edge.
    weight: Floats
    spread: Floats
    #: The variance at the crown, and what each tip gets besides.
    crown: Floats
    extra: Floats


class Covariance:
    """The covariance of the tips `taxa` of `graph`, in that order."""

    def __init__(self, graph: Graph, taxa: Ints, process: Process, inheritance: str) -> None:
        pruned = prune_for_fit(graph, taxa, inheritance)
        self.whole, self.taxa, self.process, self.inheritance = graph, taxa, process, inheritance
        self.graph = graph = pruned.graph
        #: Each pruned node's number in the whole graph.
        self.source = pruned.source[: graph.num_nodes]
        self.tips = (
            taxa if graph.num_nodes == self.whole.num_nodes else self.source.searchsorted(taxa)
        )
        self.gamma = inherited_shares(graph, inheritance)
        if process.uses_depths and graph.tags:
            require_agreeing_paths(graph, process.name)
        self.edges = _edges(graph, self.tips)
        self._depth_per_length = self.edges.mean_depth / float(graph.length.sum())
        is_fixed = process.parameter is None or process.value is not None
        self._fixed = self._transition(process.value, self.edges) if is_fixed else None
        self.layout = Layout(graph.parent, graph.child, graph.num_nodes, self.tips)

    @cached_property
    def under_lambda(self) -> Covariance:
        """The same under Pagel's λ, sharing the plans."""
        other = copy.copy(self)
        other.process, other._fixed = Lambda(), None
        return other

    @cached_property
    def polytomies(self) -> Polytomies:
        return Polytomies(self.graph)

    @cached_property
    def hybrid_edges(self) -> Ints:
        return np.flatnonzero(self.gamma >= 0)

    @cached_property
    def stages(self) -> tuple[Plan, Plan] | None:
        """The plan's steps that τ does not reach and the others, if that saves a search time."""
        if not self.graph.tags or self.graph.num_edges < _FEWEST_TO_SPLIT:
            return None
        early, late = split_plan(self.layout.plan, self.hybrid_edges)
        return (early, late) if saves_time(early, late) else None

    def names(self, taxa: Ints) -> list[str]:
        return [self.graph.names[tip] for tip in self.tips[taxa].tolist()]

    def theta(self, tau: float, value: float | None, *others: str) -> Theta:
        """One θ, with `value` for the process's parameter and 0 for h and the `others`."""
        name = self.process.parameter
        if name is not None and value is None:
            kind = type(self.process).__name__
            raise NetregError(f"{name} needs a value here, as in nr.{kind}(0.5).")
        return theta_of(
            {TAU: tau}
            | ({name: value or 0.0} if name else {})
            | dict.fromkeys((SHARE, *others), 0.0)
        )

    def fixed_system(self, tau: float) -> System:
        """The one system of a process that has its value."""
        return self.system(self.theta(checked_number("tau", tau, *TAU_BOUNDS), self.process.value))

    def transition(self, theta: Theta) -> Transition:
        if self._fixed:
            return self._fixed
        return self._transition(theta[str(self.process.parameter)][:, None].copy(), self.edges)

    def transition_on(self, edges: Edges, theta: Theta) -> Transition:
        """At one θ, on other edges that lead to the same tips."""
        name = self.process.parameter
        return self._transition(theta[name].item() if name else None, edges)

    def system(
        self, theta: Theta, counts: Floats | None = None, transition: Transition | None = None
    ) -> System:
        """The system at each θ, for tips that average `counts` rows each, perhaps by θ."""
        layout = self.layout
        parts = assemble(
            theta[TAU].copy(),
            theta[SHARE].copy(),
            *(transition or self.transition(theta)),
            layout.child,
            layout.num_nodes,
            self.gamma,
            self.tips,
            ONE_EACH if counts is None else counts.reshape(-1, len(self.tips)),
            self._depth_per_length,
        )
        return System(layout, *parts)

    def _transition(self, values: Any, edges: Edges) -> Transition:
        process = self.process
        if not process.vectorized and isinstance(values, np.ndarray):
            each = [self._transition(value, edges) for value in values[:, 0].tolist()]
            parts = zip(*each, strict=True)
            return Transition(*(np.vstack(np.broadcast_arrays(*part)) for part in parts))
        transition = process.transition(values, edges)
        if not isinstance(transition, (tuple, list)) or len(transition) != 2:
            raise NetregError(f"{type(process).__name__}.transition must return the pair (w, d).")
        weight, spread = transition
        return Transition(
            self._matrix(weight, len(edges.length)),
            self._matrix(spread, len(edges.length)),
            self._matrix(process.crown_variance(values, edges), 1),
            self._matrix(process.tip_variance(values, edges), len(self.tips)),
        )

    def _matrix(self, part: Any, size: int) -> Floats:
        if type(part) is float and part in _CONSTANTS:
            return _CONSTANTS[part]
        matrix = np.array(part, float, ndmin=2, order="C", copy=None)
        if matrix.ndim > 2 or matrix.shape[1] not in (size, 1):
            raise NetregError(
                f"{type(self.process).__name__} returned an array of shape {np.shape(part)} "
                f"where one number or {size} were expected: one per edge, or per tip."
            )
        return matrix


#: The counts of tips that have one row each.
ONE_EACH = np.ones((1, 1))
_CONSTANTS = {0.0: np.zeros((1, 1)), 1.0: np.ones((1, 1))}


def inherited_shares(graph: Graph, inheritance: str) -> Floats:
    """Each edge's γ as a fit uses it, and -1 on a tree edge."""
    from_file = checked_choice("inheritance", inheritance, ("file", "equal")) == "file"
    gamma = np.full(graph.num_edges, -1.0)
    for hybrid, edges in graph.parent_edges.items():
        gamma[edges] = graph.inheritance(hybrid) if from_file else 1 / len(edges)
    return gamma


def _edges(graph: Graph, tips: Ints) -> Edges:
    depth = graph.depth
    tip_depth = depth[tips]
    mean_depth = float(tip_depth.sum()) / len(tips)
    if not 0 < mean_depth < math.inf:
        raise NetworkError(
            f"The taxa are at depth {mean_depth:g} below their common ancestor: "
            "at least two taxa are needed, and edges with finite lengths above 0."
        )
    return Edges(
        length=graph.length[1:],
        depth=depth[graph.parent[1:]],
        tip_depth=tip_depth,
        height=float(depth.max()),
        mean_depth=mean_depth,
        finest_scale=max(float(graph.length[tips].min()) / mean_depth, 1e-5),
        has_hybrids=bool(graph.tags),
    )


@kernel
def assemble(
    taus: Floats,
    shares: Floats,
    weight: Floats,
    spread: Floats,
    crown: Floats,
    extra: Floats,
    child: Ints,
    num_nodes: int,
    gamma: Floats,
    tips: Ints,
    counts: Floats,
    depth_per_length: float,
) -> tuple[Floats, Floats, Floats]:
    """The arrays of a `System`, from a `Transition`'s, for edges laid out as in a `Graph`."""
    blocks = -(-len(taus) // LANES)
    coefficient = np.empty((len(child), blocks * LANES))
    variance, error = np.empty((num_nodes, blocks * LANES)), np.zeros(blocks * LANES)
    for block in range(blocks):
        row = block * LANES
        tau, share = gather(taus, row, 0), gather(shares, row, 0)
        tau = if_positive(splat(1e-8) - tau, splat(0.0), tau)
        kept, total = splat(1.0) - share, splat(0.0)
        store(coefficient, block, splat(0.0))
        store(variance, block, kept * gather(crown, row, 0))
        for edge in range(1, len(child)):
            factor = splat(1.0) if gamma[edge] < 0 else splat(2 * gamma[edge]) * tau
            own, cell = gather(spread, row, edge - 1), child[edge] * blocks + block
            store(coefficient, edge * blocks + block, factor * gather(weight, row, edge - 1))
            so_far = splat(0.0) if edge < num_nodes else load(variance, cell)
            store(variance, cell, so_far + kept * factor * factor * own)
            total = total + own
        if any_positive(share):
            # h is measured against the tips' depth at the process's mean rate, so that
            # it means the same in any unit of time. Under Brownian motion the rate is 1.
            for tip in range(len(tips)):
                total = total + gather(extra, row, tip)
            store(error, block, share * total * splat(depth_per_length))
        if extra.shape[1] > 1 or any_positive(share + abs(gather(extra, row, 0))):
            for tip in range(len(tips)):
                added = load(error, block) / gather(counts, row, tip)
                cell = tips[tip] * blocks + block
                store(variance, cell, load(variance, cell) + kept * gather(extra, row, tip) + added)
    return coefficient, variance, error
