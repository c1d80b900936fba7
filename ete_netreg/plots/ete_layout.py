"""Hybrids and residuals in ETE's own pictures: ``tree.render("tree.png", layout=layout)``."""

import math
import os
import subprocess
import sys
from functools import cache
from typing import Any

from ete_netreg.errors import NetregError
from ete_netreg.plots.style import BLUE, HYBRID, INK, ORANGE


def prepare_qt() -> None:
    """Make sure that ETE can draw, which it does with Qt, even without a display."""
    try:
        import PyQt5.QtWidgets  # noqa: F401
    except ImportError as error:
        raise NetregError(
            f"ETE draws with PyQt5, which cannot be imported ({error}). "
            "Run pip install PyQt5, or use plot(), which needs no Qt."
        ) from None
    _choose_platform()


def layout(node: Any) -> None:
    """Mark hybrids and their minor parents by tag and γ, and tips by their ``residual``."""
    from ete3 import TextFace, add_face_to_node

    def write(text: str, color: str, column: int = 0, position: str = "aligned") -> None:
        add_face_to_node(TextFace(text, fsize=8, fgcolor=color), node, column, position=position)

    node.img_style["size"] = 0
    if getattr(node, "is_hybrid", False):
        node.img_style.update(size=7, shape="square", fgcolor=HYBRID)
        shares = "/".join(f"{edge.gamma:.2f}" for edge in node.parent_edges)
        write(f" #{node.hybrid} {shares} ", HYBRID, position="branch-top")
    links = getattr(node, "_links", None)
    for edge in links.outgoing if links else ():
        write(f" to #{edge.child.hybrid} ", BLUE, position="branch-bottom")
    residual = float(getattr(node, "residual", math.nan))
    if node.is_leaf() and not math.isnan(residual):
        write(" ▼" if residual < 0 else " ▲", ORANGE if residual < 0 else BLUE)
        write(f" {residual:+.3g}", INK, column=1)


def _choose_platform() -> None:
    """Qt aborts the process if it finds no display, unless it is told to draw off screen."""
    if sys.platform in ("win32", "darwin") or os.environ.get("QT_QPA_PLATFORM"):
        return
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")) or not _qt_starts():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"


@cache
def _qt_starts() -> bool:
    """Try it in another process, since a named display may be gone."""
    trial = "from PyQt5.QtWidgets import QApplication; QApplication([])"
    return subprocess.run([sys.executable, "-c", trial], capture_output=True).returncode == 0


# ETE starts Qt before it first calls a layout, so that call would be too late.
_choose_platform()
