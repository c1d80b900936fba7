import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "ete_netreg"
LAYERS = ["formats", "network", "covariance", "regression", "studies", "plots", "cli"]


def test_imports_point_back_along_the_flow_of_data():
    """Only a method of the user's objects, such as `Network.plot`, imports ahead, when called."""
    ahead = []
    for path in PACKAGE.rglob("*.py"):
        folder = path.parent.name
        own = LAYERS.index(folder) if folder in LAYERS else -1
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ete_netreg."):
                layer = node.module.split(".")[1]
                if layer in LAYERS[own + 1 :] and path.name != "__main__.py":
                    ahead.append((path.name, node.module))
    assert ahead == []
