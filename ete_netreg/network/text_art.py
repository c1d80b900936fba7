"""A network drawn in characters: ETE's layout, with a stub for each minor edge."""

from collections.abc import Sequence
from typing import Any

from ete_netreg.errors import LimitError
from ete_netreg.network.layer import MinorEdge, major_children, preorder

MAX_CHARACTERS = 10**8


def draw(root: Any, attributes: Sequence[str], *, show_internal: bool, compact: bool) -> str:
    """Draw the nodes below `root`, labelled with their `attributes`. Hybrids always show."""
    items = preorder(root, _below)
    stem, column = {}, {root: 0}
    row: dict[Any, int] = {}
    for item in items:
        label = _label(item, attributes if show_internal or not _below(item) else ())
        if _below(item):
            stem[item] = label.ljust(1, "-")
            column.update(dict.fromkeys(_below(item), column[item] + len(stem[item]) + 2))
        else:
            stem[item] = "-" + label
            row[item] = len(row) * (1 if compact else 2)
    height = max(row.values()) + 1
    if height * max(column.values()) > MAX_CHARACTERS:
        raise LimitError(
            f"The drawing would pass the limit of {MAX_CHARACTERS:,} characters. "
            "Use write(), or prune a copy."
        )
    for item in reversed(items):
        if below := _below(item):
            row[item] = (row[below[0]] + row[below[-1]]) // 2

    # In preorder, each line is written from left to right.
    lines: list[list[str]] = [[] for _ in range(height)]
    corner = {root: "-"}

    def put(line: int, start: int, text: str) -> None:
        lines[line] += " " * (start - len(lines[line])) + text

    for item in items:
        put(row[item], column[item], corner.get(item, "-") + stem[item])
        if below := _below(item):
            corner[below[-1]], corner[below[0]] = "\\", "/"
            for line in range(row[below[0]] + 1, row[below[-1]]):
                put(line, column[below[0]] - 1, "|")
    return "\n" + "\n".join(map("".join, lines))


def _below(item: Any) -> list[Any]:
    if isinstance(item, MinorEdge):
        return []
    return major_children(item) + item._links.outgoing if item._links else item._children


def _label(item: Any, attributes: Sequence[str]) -> str:
    if isinstance(item, MinorEdge):
        gamma = item.child.gammas[1 + item.child._links.incoming.index(item)]
        return f"#{item.child.hybrid} (minor, {gamma:.3g})"
    label = ", ".join(str(getattr(item, key)) for key in attributes if hasattr(item, key))
    return f"{label}#{item.hybrid}" if item.is_hybrid else label
