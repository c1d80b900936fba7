"""Written trees to extended Newick."""

import re
from dataclasses import dataclass

import numpy as np

from ete_netreg.errors import FormatError
from ete_netreg.formats.annotations import is_number, write_annotations
from ete_netreg.formats.masking import quote
from ete_netreg.formats.written import WrittenTree

# What each of ETE's format numbers holds.
_TIP_NAMES = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
_TIP_LENGTHS = {0, 1, 2, 3, 4, 5, 7}
_INNER_NAMES = {0, 1, 3, 7, 8}
_INNER_LENGTHS = {0, 1, 2, 3, 5, 6}
_SUPPORTS = {0, 2}
_FORMATS = {*_TIP_NAMES, 100}

_needs_quotes = re.compile(r"""[\s\x00-\x1f\ufeff()\[\]:;,'"#]""").search


@dataclass(frozen=True)
class Style:
    """What to write, and how. The defaults lose nothing."""

    format: int = 0
    length_formatter: str = "%r"
    support_formatter: str = "%r"
    name_formatter: str = "%s"
    quote_all: bool = False
    #: Write the root's length even if it is 0.
    root_length: bool = False


def names_inner_nodes(format: int) -> bool:
    """Whether one of ETE's formats has names at inner nodes, and never supports."""
    if format not in _FORMATS:
        raise FormatError(f"There is no format {format!r}. ETE's formats are 0 to 9, and 100.")
    return format in _INNER_NAMES - _SUPPORTS


def write_newick(tree: WrittenTree, style: Style) -> str:
    """The text of a written tree. Tags and γ values are written in every format."""
    names_inner_nodes(style.format)
    if np.isinf([tree.length, tree.support, tree.gamma]).any():
        raise FormatError("Newick cannot hold an infinite length or support. Correct it.")
    children: dict[int, list[int]] = {}
    for copy, parent in enumerate(tree.parent.tolist()):
        children.setdefault(parent, []).append(copy)
    labels = _labels(tree, style, children)
    parts = ["[&U] " if tree.unrooted else ""]
    stack: list[int | str] = [";", 0]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            parts.append(item)
        elif item in children:
            stack.append(")" + labels[item])
            for child in reversed(children[item]):
                stack += (child, ",")
            stack[-1] = "("
        else:
            parts.append(labels[item])
    return "".join(parts)


def _labels(tree: WrittenTree, style: Style, children: dict[int, list[int]]) -> list[str]:
    inner_tags = {tag for copy, tag in tree.tags.items() if copy in children}
    lengths = tree.length.tolist()
    if lengths[0] == 0 and not style.root_length:
        lengths[0] = np.nan
    labels = []
    for copy, (name, length, support, gamma) in enumerate(
        zip(tree.names, lengths, tree.support.tolist(), tree.gamma.tolist(), strict=True)
    ):
        tag = tree.tags.get(copy)
        is_inner = copy in children or tag in inner_tags
        has_name = name and style.format in (_INNER_NAMES if is_inner else _TIP_NAMES)
        has_length = length == length and style.format in (
            _INNER_LENGTHS if is_inner else _TIP_LENGTHS
        )
        has_support = support == support and style.format in _SUPPORTS
        head = _name(name, is_inner, style) if has_name else ""
        length_text = style.length_formatter % length if has_length else ""
        support_text = style.support_formatter % support if has_support else ""
        if tag:
            head += f"#{tag}"
        elif is_inner and not head:
            head, support_text = support_text, ""
        numbers = f":{length_text}:{support_text}:{gamma if gamma == gamma else ''}".rstrip(":")
        beast, nhx = write_annotations(tree.features[copy]) if copy in tree.features else ("", "")
        labels.append(head + beast + numbers + nhx)
    return labels


def _name(name: str, is_inner: bool, style: Style) -> str:
    name = style.name_formatter % name
    is_quoted = style.quote_all or _needs_quotes(name) or (is_inner and is_number(name))
    return quote(name) if is_quoted else name
