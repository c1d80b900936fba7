import ast
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "ete_netreg"
LAYERS = [
    *("formats", "graph", "network", "engine", "evolution", "data", "fitting", "inference"),
    *("reports", "models", "batches", "simulation", "plots", "cli"),
]


def eager(module):
    return [node for node in module.body if not getattr(node, "is_lazy", False)]


def imports(path, nodes=eager):
    """The folder and the name of each thing that `path` takes from the package."""
    for node in nodes(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ete_netreg."):
            yield from ((node.module.split(".")[1], alias.name) for alias in node.names)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


def test_imports_point_back_along_the_flow_of_data():
    """Only a method of the user's objects, such as `Network.plot`, imports ahead, and lazily."""
    ahead = []
    for path in PACKAGE.rglob("*.py"):
        folder = path.relative_to(PACKAGE).parts[0]
        later = LAYERS[LAYERS.index(folder) + 1 :] if folder in LAYERS else LAYERS
        ahead += [(path.name, name) for layer, name in imports(path) if layer in later]
    assert ahead == [("__main__.py", "main")]


def test_nothing_that_formats_a_result_fits_a_model():
    names = {pair for path in PACKAGE.glob("reports/*.py") for pair in imports(path, ast.walk)}
    assert {name for layer, name in names if layer in ("fitting", "inference")} == {
        *("Findings", "ParameterRow", "Record")
    }


def test_adding_a_process_touches_one_file(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "ete_netreg")
    source = tmp_path / "ete_netreg/evolution/processes.py"
    new = "class Twice(BM):\n    def transition(self, value, edges):\n"
    new += "        return 1.0, 2 * edges.length\n\n\nclass Kappa("
    source.write_text(source.read_text("utf-8").replace("class Kappa(", new), "utf-8")
    script = (
        "import ete_netreg as nr; from ete_netreg.cli.inputs import process_of;"
        "print('Twice' in nr.__all__, nr.Twice(), process_of('twice'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "Twice()", "Twice()"]
