import io

import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that are rendered once the test is over, which is when a bad label fails."""
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png", dpi=30)


@pytest.fixture
def own_figures():
    """For a test in which the package opens figures itself."""
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")
