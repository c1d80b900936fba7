"""A network, its taxa and a process: the node equations for any θ.

A θ is a row of three numbers: τ, the process's parameter, and the share h of the variance
that is measurement error.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ete_netreg.arrays import Floats, Ints, kernel
from ete_netreg.covariance.lanes import LANES
from ete_netreg.covariance.plan import Plan, make_plan
from ete_netreg.covariance.processes import Edges, Process
from ete_netreg.covariance.validity import prune_for_fit, require_agreeing_paths
from ete_netreg.errors import NetregError, NetworkError
from ete_netreg.network.graph import Graph
from ete_netreg.options import checked_number

TAU, VALUE, SHARE = range(3)
NEUTRAL_TAU = 0.5
TAU_BOUNDS = (0.0, 10.0)


class Equations(NamedTuple):
    """``x[node] = Σ coefficient[edge] * x[parent] + noise`` with the noise's `variance`.

    Each has one column per θ, padded to a multiple of four by repeating the last.
    """

    coefficient: Floats
    variance: Floats
    #: The variance of one row's measurement error, already in the tips' variances.
    error: Floats


class Structure:
    """The covariance of the tips `taxa` of `graph`, in that order."""

    def __init__(self, graph: Graph, taxa: Ints, process: Process, inheritance: str) -> None:
        pruned = prune_for_fit(graph, taxa)
        self.whole, self.taxa, self.process, self.inheritance = graph, taxa, process, inheritance
        self.graph = graph = pruned.graph
        #: Each pruned node's number in the whole graph.
        self.source = pruned.source[: graph.num_nodes]
        number = np.empty(self.whole.num_nodes, np.int64)
        number[self.source] = np.arange(graph.num_nodes)
        self.tips = number[taxa]
        self.gamma = inherited_shares(graph, inheritance)
        if process.uses_depths and graph.tags:
            require_agreeing_paths(graph, process.name)
        self.edges = _edges(graph, self.tips)

    @cached_property
    def plan(self) -> Plan:
        return self.plan_given(len(self.tips))

    def plan_given(self, num_observed: int) -> Plan:
        """The plan when only the first taxa have data."""
        graph = self.graph
        return make_plan(graph.parent, graph.child, graph.num_nodes, self.tips[:num_observed])

    def fixed_theta(self, tau: float) -> Floats:
        """The one θ of a process that has its value, without measurement error."""
        process = self.process
        if process.parameter is not None and process.value is None:
            kind = type(process).__name__
            raise NetregError(f"{process.parameter} needs a value here, as in nr.{kind}(0.5).")
        return np.array([[checked_tau(tau), process.value or 0.0, 0.0]])

    def equations(self, theta: Floats, counts: Floats | None = None) -> Equations:
        """The equations at each row of `theta`, for tips that average `counts` rows each."""
        process, graph = self.process, self.graph
        values = theta[:, VALUE, None]
        with np.errstate(all="ignore"):  # What overflows shows as a V that cannot be used.
            if process.parameter is None or process.value is not None:
                terms = self._fixed_terms
            elif process.vectorized:
                terms = self._terms(values)
            else:
                each = [self._terms(value) for value in values[:, 0].tolist()]
                terms = [np.vstack(np.broadcast_arrays(*part)) for part in zip(*each, strict=True)]
        weight, spread, crown, extra = terms
        return Equations(
            *_assemble(
                theta,
                weight,
                spread,
                crown,
                extra,
                graph.child,
                graph.num_nodes,
                self.gamma,
                self.tips,
                _ONE if counts is None else counts,
                self._depth_per_length,
            )
        )

    @cached_property
    def _depth_per_length(self) -> float:
        return self.edges.mean_depth / self.edges.length.sum()

    @cached_property
    def _fixed_terms(self) -> list[Floats]:
        return self._terms(self.process.value)

    def _terms(self, value: Any) -> list[Floats]:
        """w, d and the crown's and the tips' variances, as matrices whose sides may be 1."""
        process, edges = self.process, self.edges
        weight, spread = process.transition(value, edges)
        parts = (
            weight,
            spread,
            process.crown_variance(value, edges),
            process.tip_variance(value, edges),
        )
        terms = [np.array(part, dtype=float, ndmin=2, order="C", copy=None) for part in parts]
        num_edges = len(edges.length)
        for term, size in zip(terms, (num_edges, num_edges, 1, len(self.tips)), strict=True):
            if term.ndim != 2 or term.shape[1] not in (1, size):
                raise NetregError(
                    f"{type(process).__name__} returned an array of shape {term.shape[1:]} "
                    f"where one number or {size} were expected: one per edge, or per tip."
                )
        return terms


_ONE = np.ones(1)


def checked_tau(tau: Any) -> float:
    return checked_number("tau", tau, *TAU_BOUNDS)


def checked_inheritance(inheritance: str) -> str:
    if inheritance not in ("file", "equal"):
        raise NetregError(f'inheritance must be "file" or "equal", not {inheritance!r}.')
    return inheritance


def inherited_shares(graph: Graph, inheritance: str) -> Floats:
    """Each edge's γ as a fit uses it, and -1 on a tree edge."""
    from_file = checked_inheritance(inheritance) == "file"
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
def _assemble(
    theta: Floats,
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
    width = -(-len(theta) // LANES) * LANES
    coefficient, variance = np.zeros((len(child), width)), np.zeros((num_nodes, width))
    error = np.zeros(width)
    # A side of length 1 stands for all: its index is multiplied by 0.
    by_weight, by_spread = weight.shape[1] > 1, spread.shape[1] > 1
    by_extra, by_count = extra.shape[1] > 1, len(counts) > 1
    for column in range(width):
        k = min(column, len(theta) - 1)
        tau = theta[k, TAU] if theta[k, TAU] >= 1e-8 else 0.0
        kept = 1 - theta[k, SHARE]
        w, d = weight[k * (len(weight) > 1)], spread[k * (len(spread) > 1)]
        own = extra[k * (len(extra) > 1)]
        variance[0, column] = kept * crown[k * (len(crown) > 1), 0]
        total = 0.0
        for edge in range(1, len(child)):
            share = 1.0 if gamma[edge] < 0 else 2 * tau * gamma[edge]
            coefficient[edge, column] = share * w[(edge - 1) * by_weight]
            variance[child[edge], column] += kept * share * share * d[(edge - 1) * by_spread]
            total += d[(edge - 1) * by_spread]
        if theta[k, SHARE] > 0:
            # h is measured against the tips' depth at the process's mean rate, so that
            # it means the same in any unit of time. Under Brownian motion the rate is 1.
            for tip in range(len(tips)):
                total += own[tip * by_extra]
            error[column] = theta[k, SHARE] * total * depth_per_length
        if by_extra or own[0] != 0 or error[column] != 0:
            for tip in range(len(tips)):
                added = kept * own[tip * by_extra] + error[column] / counts[tip * by_count]
                variance[tips[tip], column] += added
    return coefficient, variance, error
