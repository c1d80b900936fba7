"""ETE's own methods, mended so that each keeps a network right or refuses before it starts."""

import copy
import pickle
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import nan
from typing import Any, Self

import numpy as np

from ete_netreg.errors import NetworkError
from ete_netreg.files import PathLike, replacing
from ete_netreg.formats.newick.writer import Style, write_newick
from ete_netreg.graph import pruning
from ete_netreg.graph.reshaping import with_stem
from ete_netreg.graph.written_form import unfold
from ete_netreg.network import pickling, text_art
from ete_netreg.network.from_graph import collector_paused, grow, rewire
from ete_netreg.network.layer import (
    HYBRID_FEATURES,
    NODE_FEATURES,
    LayerNode,
    major_children,
    preorder,
)
from ete_netreg.network.named_nodes import find_nodes
from ete_netreg.network.to_graph import (
    graph_and_nodes,
    graph_with_features,
    holds_node,
    inner_edges,
    text_names,
)
lazy from ete_netreg.graph.rooting import reroot

with warnings.catch_warnings():  # ete3 imports cgi, and has invalid escapes in its strings.
    warnings.simplefilter("ignore", DeprecationWarning)
    warnings.simplefilter("ignore", SyntaxWarning)
    from ete3 import Tree


class LayeredTree(LayerNode, Tree):
    """An ETE tree that respects its reticulation layer. The signatures are ETE's."""

    # Copying and writing

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        with collector_paused():
            return pickling.reduce_node(self)

    def __setstate__(self, state: pickling.State) -> None:
        pickling.restore_state(self, state)

    def copy(self, method: str = "cpickle") -> Self:
        """A new network from this node down, with every length exact.

        "cpickle" and "deepcopy" copy all attributes and styles. "newick-extended" keeps the
        features, and "newick" only names, lengths, supports and hybrids.
        """
        method = method.lower()
        if method in ("newick", "newick-extended"):
            graph = graph_with_features(self)
            features = copy.deepcopy(graph.features) if method == "newick-extended" else {}
            return grow(type(self)(), replace(graph, features=features))[0]
        if method not in ("cpickle", "deepcopy"):
            raise NetworkError(
                f"There is no copy method {method!r}. "
                "Choose 'cpickle', 'deepcopy', 'newick' or 'newick-extended'."
            )
        parent, self._up = self._up, None
        try:
            return copy.deepcopy(self) if method == "deepcopy" else pickle.loads(pickle.dumps(self))
        finally:
            self._up = parent

    def write(
        self,
        features: Sequence[str] | None = None,
        outfile: PathLike | None = None,
        format: int | None = None,
        is_leaf_fn: Callable[[Self], bool] | None = None,
        format_root_node: bool = False,
        dist_formatter: str | None = None,
        support_formatter: str | None = None,
        name_formatter: str | None = None,
        quoted_node_names: bool = False,
    ) -> str | None:
        """Extended Newick that reads back as the same network, to the last digit.

        `features` names the features to write, and ``[]`` means all. A `format` leaves out
        what it does in ETE, but never the hybrids or their γ. With `outfile`, return nothing.
        """
        if is_leaf_fn:
            self._require_tree("write(is_leaf_fn=…)", "Use prune() on a copy.")
            graph, nodes = graph_and_nodes(
                self, lambda node: [] if is_leaf_fn(node) else node._children
            )
        else:
            graph, nodes = graph_and_nodes(self)
        annotations = {}
        if features is not None:
            keys = [features] if isinstance(features, str) else list(features)
            annotations = {index: node._annotations(keys) for index, node in enumerate(nodes)}
            for edge, own in graph.features.items():
                annotations[edge] = {key: own[key] for key in keys or sorted(own) if key in own}
        graph = replace(
            graph,
            names=text_names(graph.names)[0],
            features=annotations,
            unrooted=graph.unrooted and features is not None and not keys,
        )
        style = Style(
            format,
            dist_formatter or Style.length_formatter,
            support_formatter or Style.support_formatter,
            name_formatter or Style.name_formatter,
            quoted_node_names,
            format_root_node,
        )
        text = write_newick(unfold(graph), style)
        if outfile is None:
            return text
        with replacing(outfile) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
        return None

    def _annotations(self, keys: list[str]) -> dict[str, Any]:
        keys = keys or sorted(self.features - NODE_FEATURES - HYBRID_FEATURES)
        values = {key: getattr(self, key) for key in keys if hasattr(self, key)}
        return {
            key: value
            for key, value in values.items()
            if not (holds_node(value, LayerNode) or (key in NODE_FEATURES and value != value))
        }

    def get_ascii(
        self,
        show_internal: bool = True,
        compact: bool = False,
        attributes: Sequence[str] | None = None,
    ) -> str:
        """The network in characters. A hybrid's tag also appears at each minor parent, with γ."""
        return text_art.draw(
            self, attributes or ["name"], show_internal=show_internal, compact=compact
        )

    # Features

    def add_feature(self, pr_name: str, pr_value: Any) -> None:
        """Add or update a feature."""
        try:
            super().add_feature(pr_name, pr_value)
        except AttributeError:
            raise NetworkError(
                f"{pr_name!r} follows from the network's edges. Give your feature another name."
            ) from None

    def add_features(self, /, **features: Any) -> None:
        """Add or update several features."""
        for name, value in features.items():
            self.add_feature(name, value)

    def del_feature(self, pr_name: str) -> None:
        """Delete a feature, unless it is part of a hybrid."""
        if pr_name in HYBRID_FEATURES and self.is_hybrid:
            raise NetworkError(f"A hybrid needs its {pr_name!r}. major_tree() has no hybrids.")
        super().del_feature(pr_name)

    # Adding nodes

    def add_child(
        self,
        child: Self | None = None,
        name: str | None = None,
        dist: float | None = None,
        support: float | None = None,
    ) -> Self:
        """Add a child and return it. A node that has a parent is moved here."""
        if self._links and not self._children and (self._links.outgoing or self._links.hidden):
            raise NetworkError(
                "This node leads only to minor edges, and is not in ETE's tree. "
                "Add the child to a node that is."
            )
        if child is None:
            child = type(self)()
        else:
            self._check_adoption(child)
        dist, support = (None if value is None else float(value) for value in (dist, support))
        if child._up is not None and child in child._up._children:
            child._up._children.remove(child)
        return super().add_child(child, name, dist, support)

    def __add__(self, value: Self) -> Self:
        root = type(self)()
        root._check_adoption(self)
        root._check_adoption(value)
        if value is self:
            raise NetworkError("A network cannot be its own sister. Add a copy() of it.")
        return super().__add__(value)

    def _check_adoption(self, child: Self) -> None:
        if type(child) is not type(self):
            raise NetworkError(
                f"A {type(child).__name__} cannot be part of a {type(self).__name__}. "
                "Convert an ETE tree with Network.from_ete()."
            )
        if child is self or (child._children and child in self.iter_ancestors()):
            raise NetworkError("That would make a cycle: a node cannot descend from itself.")
        if child._up is not None:
            child._check_removal()

    def populate(self, size: int, *args: Any, **options: Any) -> None:
        """Add random tips, as ETE does, below a node that no hybrid involves."""
        self._require_tree("populate()", "Call it on a clade without any.")
        old = set(self.iter_leaves())
        super().populate(size, *args, **options)
        for tip in set(self.iter_leaves()) - old:
            tip._support = nan  # Written out, a tip's support would stop ETE's reader.

    def resolve_polytomy(
        self, default_dist: float = 0.0, default_support: float = 0.0, recursive: bool = True
    ) -> None:
        """Turn each polytomy of the major tree into a ladder of new nodes."""
        for node in list(self.traverse()) if recursive else [self]:
            if len(node._children) > 2:
                first, *rungs, last = node._children
                for rung in rungs:
                    fork = type(self)(dist=default_dist, support=default_support)
                    fork._children, first._up, rung._up = [first, rung], fork, fork
                    first = fork
                node._children, first._up = [first, last], node

    # Removing nodes

    def detach(self) -> Self:
        """Cut this clade off and return it, unless a hybrid ties it to the rest."""
        if self._up is not None:
            self._check_removal()
        return super().detach()

    def remove_child(self, child: Self) -> Self:
        """Cut a child off and return it, unless a hybrid ties it to the rest."""
        if child not in self._children:
            raise NetworkError(f"{child!r} is not a child of this node.")
        return child.detach()

    def _check_removal(self) -> None:
        if self.is_hybrid or (self._up._links and self._up._children == [self]):
            raise NetworkError(
                "Removing this node would leave a hybrid's edge dangling. "
                "Use prune() on the whole network, with the tips to keep."
            )
        inner_edges(self, [node for node in preorder(self, major_children) if node._links])

    def delete(
        self, prevent_nondicotomic: bool = True, preserve_branch_length: bool = False
    ) -> None:
        """Remove this node and give its children to its parent. Path lengths are always kept."""
        parent = self._up
        if parent is None:
            return
        if self._links:
            raise NetworkError(
                "This node is a hybrid, or leads to one by a minor edge, so it cannot be deleted. "
                "Use prune(), or major_tree() to drop the hybrids."
            )
        tidy_parent = prevent_nondicotomic and parent._up is not None and not parent._links
        if not self._children:
            (parent if tidy_parent and len(parent._children) == 1 else self)._check_removal()
        for child in self._children:
            child._up, child._dist = parent, child._dist + self._dist
        place = parent._children.index(self)
        parent._children[place : place + 1] = self._children
        self._children, self._up = [], None
        if tidy_parent and len(parent._children) < 2:
            parent.delete(prevent_nondicotomic=False)

    def prune(self, nodes: Iterable[Self | str], preserve_branch_length: bool = False) -> None:
        """Keep only what leads to these names or nodes, in place. Path lengths are always kept.

        A hybrid that leads to one of them keeps all its parents. The length of a stem that is
        left above them all goes to this node's `dist`. This node then stands for their common
        ancestor, whose support and features it takes over, and whose name if it has none.
        """
        graph, members = graph_and_nodes(self)
        # A node in place of the list stands for its tips, as in ETE.
        wanted = find_nodes(members, nodes if isinstance(nodes, str) else list(nodes))
        pruned = pruning.prune(graph, np.array(wanted))
        crown = int(pruned.source[0])
        kept, source = pruned.graph, pruned.source[: pruned.graph.num_nodes]
        if crown and crown in wanted:  # The root cannot stand in for a node that was asked for.
            kept, source = with_stem(kept, graph.depth[crown]), np.append(0, source)
        elif crown:
            self.dist = graph.length[0] + graph.depth[crown]
            self.name, self.support = self.name or members[crown].name, members[crown].support
            own = members[crown].features - NODE_FEATURES - HYBRID_FEATURES
            self.add_features(**{key: getattr(members[crown], key) for key in own})
        rewire(members, kept, source)

    def standardize(self, delete_orphan: bool = True, preserve_branch_length: bool = True) -> None:
        """Resolve polytomies, and delete the nodes with one child that no hybrid involves."""
        self.resolve_polytomy()
        for node in self.get_descendants() if delete_orphan else ():
            if len(node._children) == 1 and not node._links:
                node.delete(prevent_nondicotomic=False)

    # Rearranging

    def set_outgroup(self, outgroup: Self | str | Iterable[Self | str]) -> None:
        """Put the root above a node or a list's common ancestor, if the hybrids' edges allow."""
        graph, members = graph_and_nodes(self)
        rewire(members, *reroot(graph, graph.common_ancestor(find_nodes(members, outgroup))))

    def unroot(self, mode: str = "legacy") -> None:
        """Give a tree's root three children. The distances between tips are always kept."""
        self._require_tree("unroot()", "Use set_outgroup() to move the root.")
        inner = [child for child in self._children if child._children]
        if len(self._children) == 2 and inner and mode in ("legacy", "keep"):
            inner[0].get_sisters()[0].dist += inner[0].dist
            inner[0].dist = 0.0
        super().unroot(mode)

    def convert_to_ultrametric(
        self, tree_length: float | None = None, strategy: str = "balanced"
    ) -> None:
        """As in ETE, on a tree: for its height, a missing length counts as 1."""
        self._require_tree("convert_to_ultrametric()", "Use calibrate().")
        if not tree_length:
            graph = graph_and_nodes(self)[0]
            tree_length = replace(graph, length=np.nan_to_num(graph.length, nan=1.0)).depth.max()
        super().convert_to_ultrametric(tree_length, strategy)

    def expand_polytomies(self, *args: Any, **options: Any) -> list[str]:
        """As in ETE, on a tree."""
        self._require_tree("expand_polytomies()", "Call it on major_tree().")
        return super().expand_polytomies(*args, **options)

    def _require_tree(self, method: str, cure: str) -> None:
        if any(node._links for node in self.traverse()):
            raise NetworkError(f"{method} knows only trees, and there are hybrids here. {cure}")

    def ladderize(self, direction: int = 0) -> int:
        """Sort each node's children by their number of tips, and return this node's."""
        size: dict[Any, int] = {}
        for node in reversed(list(self.traverse())):
            node._children.sort(key=size.__getitem__)
            if direction == 1:
                node._children.reverse()
            size[node] = sum(map(size.__getitem__, node._children)) or 1
        return size[self]

    def get_cached_content(
        self,
        store_attr: Any = None,
        container_type: type = set,
        leaves_only: bool = True,
        _store: dict[Self, Any] | None = None,
    ) -> dict[Self, Any]:
        """As in ETE, at any depth."""
        store = {} if _store is None else _store
        if self not in store:  # Children come first, so ETE's call for each of them ends here.
            for node in self.traverse("postorder"):
                Tree.get_cached_content(node, store_attr, container_type, leaves_only, store)
        return store
