"""A network as extended Newick has it: a tree in which a hybrid appears once per parent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ete_netreg.arrays import Floats, Ints


@dataclass(frozen=True)
class WrittenTree:
    """One entry for each copy of a node, with the edge above it.

    Copy 0 is the root, with parent -1. A copy comes after its parent and its earlier siblings.
    A missing length, support or γ is NaN.
    """

    names: list[str]
    parent: Ints
    length: Floats
    support: Floats
    gamma: Floats
    #: The tag of each copy of a hybrid, without its "#".
    tags: Mapping[int, str] = field(default_factory=dict)
    features: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    unrooted: bool = False
    #: Where a copy is in the text, as " at line 1, column 5", for a message.
    where: Callable[[int], str] = lambda copy: ""
