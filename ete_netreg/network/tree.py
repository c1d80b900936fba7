"""`Network`: an ETE tree with hybrids."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from math import nan, prod
from typing import Any, Self

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from ete_netreg.errors import LimitError, NetworkError
from ete_netreg.files import PathLike
from ete_netreg.formats.newick.labels import is_tag
from ete_netreg.formats.newick.writer import names_inner_nodes
from ete_netreg.graph.graph import Graph
from ete_netreg.graph.pruning import major_graph
from ete_netreg.graph.reshaping import add_hybrid, displayed_graphs, with_major_gamma
from ete_netreg.network.ete_methods import LayeredTree
from ete_netreg.network.from_graph import collector_paused, grow, rewire
from ete_netreg.network.layer import Links
from ete_netreg.network.named_nodes import find_nodes
from ete_netreg.network.sources import as_graph, read_graphs
from ete_netreg.network.to_graph import graph_and_nodes, graph_with_features
lazy from ete_netreg.evolution.dense import ancestry_frame, covariance_frame
lazy from ete_netreg.graph.calibration import calibrate
lazy from ete_netreg.plots import ete_layout
lazy from ete_netreg.plots.network import notebook_png, plot_network

MAX_DISPLAYED_TREES = 4096


class Network(LayeredTree):
    """A rooted phylogenetic network, and any node of one.

    ETE's `children` and `up` hold the major tree. Each hybrid also knows its minor parents.

    Parameters
    ----------
    newick : str or path, optional
        Extended Newick or NEXUS, as text or in a file. Without it, a lone node.
    format : int
        As in ETE. It only decides whether a number at an inner node is its support (0) or its
        name (1).
    dist, support, name : optional
        This node's own. A missing length or support is NaN.
    quoted_node_names : bool
        Accepted for ETE's sake. Quotes are always understood.
    index : int, optional
        Which of several networks to read, from 0.

    Examples
    --------
    >>> net = Network("((X:2,(R:2)#H1:0::0.7):1,(Y:2,#H1:0):1);")
    >>> net.get_leaf_names()
    ['X', 'R', 'Y']
    >>> [(node.hybrid, node.gamma) for node in net.hybrids]
    [('H1', 0.7)]
    """

    def __init__(
        self,
        newick: PathLike | None = None,
        format: int = 0,
        dist: float | None = None,
        support: float | None = None,
        name: str | None = None,
        quoted_node_names: bool = False,
        *,
        index: int | None = None,
    ) -> None:
        super().__init__(dist=nan, support=nan)
        if newick is not None:
            grow(self, as_graph(newick, index, numeric_names=names_inner_nodes(format)))
        for attribute, value in (("dist", dist), ("support", support), ("name", name)):
            if value is not None:
                setattr(self, attribute, value)

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """Build the nodes of a network that is held as arrays."""
        return grow(cls(), graph)[0]

    @classmethod
    def from_ete(cls, tree: Any) -> Self:
        """Copy an ete3 or ete4 tree with its features. Names such as ``#H1`` become hybrids."""
        return cls.from_graph(as_graph(tree))

    def __repr__(self) -> str:
        tag = f"#{self.hybrid}" if self.is_hybrid else ""
        return f"Network node '{self.name}{tag}' ({id(self):#x})"

    @property
    def hybrid(self) -> str:
        """A hybrid's tag, such as "H1". Other nodes do not have this feature."""
        return self._hybrid_links("hybrid", AttributeError).tag

    @hybrid.setter
    def hybrid(self, tag: str) -> None:
        links = self._hybrid_links("hybrid", NetworkError)
        taken = {node.hybrid for node in self.get_tree_root().hybrids if node is not self}
        if not (isinstance(tag, str) and is_tag(tag) and tag[0].isalpha()) or tag in taken:
            raise NetworkError(f"{tag!r} cannot be a tag. Choose one like 'H1' that is not in use.")
        links.tag = tag

    @property
    def gamma(self) -> float:
        """The γ of a hybrid's major edge. Other nodes do not have this feature.

        Setting it scales the other parents' shares, and the largest then marks the major edge.
        """
        self._hybrid_links("gamma", AttributeError)
        return self.gammas[0]

    @gamma.setter
    def gamma(self, gamma: float) -> None:
        self._hybrid_links("gamma", NetworkError)
        graph, members = graph_and_nodes(self.get_tree_root())
        rewire(members, *with_major_gamma(graph, members.index(self), gamma))

    def _hybrid_links(self, feature: str, error: type[Exception]) -> Links:
        if not (self._links and self.is_hybrid):
            raise error(
                f"Only a hybrid has the feature {feature!r}. Make one with add_reticulation(), "
                "or give your own feature another name."
            )
        return self._links

    def add_reticulation(
        self,
        donor: Self | str | Iterable[Self | str],
        recipient: Self | str | Iterable[Self | str],
        gamma: float = 0.5,
        *,
        depth: float | None = None,
    ) -> Self:
        """Add gene flow from one lineage to another, in place, and return the new hybrid.

        Parameters
        ----------
        donor, recipient : name, node, or a list of them
            The lineage is the edge above that node, or above the list's common ancestor.
        gamma : float
            The share of the hybrid's genome that comes from the donor.
        depth : float, optional
            When it happened, as a distance from the root. The default is the middle of the time
            that the two edges share. If the donor's edge ended earlier, their middles are joined.
        """
        graph, members = graph_and_nodes(self.get_tree_root())
        ends = [graph.common_ancestor(find_nodes(members, end)) for end in (donor, recipient)]
        joined, source = add_hybrid(graph, ends[0], ends[1], gamma, depth)
        nodes = rewire(members, joined, np.where(source < len(members), source, -1))
        return nodes[source.tolist().index(len(members))]

    def major_tree(self) -> Self:
        """A new tree of the major edges, on the same tips, without nodes that have one child."""
        return self.from_graph(major_graph(graph_with_features(self)).graph)

    def iter_displayed_trees(self) -> Iterator[Self]:
        """Yield a tree for each choice of one parent per hybrid, the major tree first.

        Each root has the feature `weight`: the product of the chosen edges' γ.
        """
        for graph, weight in displayed_graphs(graph_with_features(self)):
            tree = self.from_graph(graph)
            tree.add_feature("weight", weight)
            yield tree

    def displayed_trees(self) -> list[Self]:
        """`iter_displayed_trees` as a list, of at most 4,096 trees."""
        hybrids = [node for node in self.hybrids if node is not self]
        count = prod(len(node.parents) for node in hybrids)
        if count > MAX_DISPLAYED_TREES:
            raise LimitError(
                f"{len(hybrids)} hybrids display over {MAX_DISPLAYED_TREES:,} trees, the limit for "
                "a list. Take them one at a time from iter_displayed_trees()."
            )
        # Many trees would set off full collections. A few are scanned quicker one by one.
        with collector_paused() if count > 200 else nullcontext():
            return list(self.iter_displayed_trees())

    def covariance(
        self, tau: float = 0.5, process: Any = "bm", inheritance: str = "file"
    ) -> pd.DataFrame:
        """The covariance of the tips' values for σ² = 1, labelled by taxon.

        Parameters
        ----------
        tau : float
            Scales each hybrid's deviation. At 0.5 a hybrid is its parents' weighted mean.
        process : str or Process
            One with a parameter needs its value, as in ``OU(0.3)``.
        inheritance : {"file", "equal"}
            Use the network's γ values, or equal shares.
        """
        return covariance_frame(as_graph(self), tau, process, inheritance)

    def hybrid_ancestry(self, inheritance: str = "file") -> pd.DataFrame:
        """The share of each tip's genome that came through each hybrid."""
        return ancestry_frame(as_graph(self), inheritance)

    def calibrate(self, distances: pd.DataFrame | PathLike | None = None) -> Self:
        """A new network whose node ages fit a table of pairwise distances between the tips.

        Without distances the ages come from the topology alone (Grafen's), with a warning.
        """
        return self.from_graph(calibrate(as_graph(self), distances))

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the network with matplotlib. The options are those of `plot_network`."""
        return plot_network(graph_with_features(self), ax=ax, **options)

    def _repr_png_(self) -> bytes | None:
        try:
            graph = graph_with_features(self)
        except NetworkError:  # A clade that is tied to the rest shows as text.
            return None
        return notebook_png(graph)

    def render(
        self,
        file_name: PathLike,
        layout: Any = None,
        w: float | None = None,
        h: float | None = None,
        tree_style: Any = None,
        units: str = "px",
        dpi: int = 90,
    ) -> Any:
        """Draw with ETE, which needs PyQt5. The default layout marks the hybrids."""
        layout = _qt_layout(layout, tree_style)
        return super().render(str(file_name), layout, w, h, tree_style, units, dpi)

    def show(self, layout: Any = None, tree_style: Any = None, name: str = "ETE") -> None:
        """Open ETE's viewer, which needs PyQt5. The default layout marks the hybrids."""
        super().show(_qt_layout(layout, tree_style), tree_style, name)


def read_networks(source: PathLike) -> list[Network]:
    """Read every network in a Newick or NEXUS file or text.

    >>> [len(net) for net in read_networks("(A,B); ((A,B),C);")]
    [2, 3]
    """
    with collector_paused():
        return [Network.from_graph(graph) for graph in read_graphs(source)]


def _qt_layout(layout: Any, tree_style: Any) -> Any:
    """Make Qt ready, and choose the layout."""
    ete_layout.prepare_qt()
    return ete_layout.layout if layout is None and tree_style is None else layout
