import os
import subprocess
import sys

import pytest

from ete_netreg.errors import NetregError
from ete_netreg.plots.ete_layout import prepare_qt

SCRIPT = """
import ete3, ete_netreg as nr
from ete_netreg.plots.ete_layout import layout

tree = ete3.Tree("(A:1,B:1);")
(tree & "A").add_feature("residual", -0.25)
tree.render("tree.svg", layout=layout)
nr.Network("((A:2,(B:1)#H1:1::0.7):1,(#H1:0.5::0.3,C:1.5):1.5);").render("network.svg")
"""


def test_rendering_without_a_display(tmp_path):
    pytest.importorskip("PyQt5.QtWidgets", exc_type=ImportError)
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, cwd=tmp_path, env=environment)
    assert "-0.25" in (tmp_path / "tree.svg").read_text(encoding="utf-8")
    picture = (tmp_path / "network.svg").read_text(encoding="utf-8")
    assert "#H1 0.70/0.30" in picture and "to #H1" in picture


def test_without_qt_the_message_has_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyQt5.QtWidgets", None)
    with pytest.raises(NetregError, match="pip install PyQt5"):
        prepare_qt()
