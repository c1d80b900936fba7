"""Regression between species' traits when their history has hybrids in it.

Names are imported on first use, so that the command line answers ``--help`` at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_EXPORTS = {
    "errors": "DataError FitError FormatError LimitError NetregError NetregWarning NetworkError",
    "formats.tables": "read_traits",
    "network.tree": "Network read_networks",
    "covariance.processes": "BM Delta EB Kappa Lambda OU OURandomRoot Process Edges",
    "regression.model": "NetworkGLS pgls",
    "regression.comparison": "compare",
    "studies.generators": "random_network random_tree",
    "studies.simulation": "simulate_traits",
    "studies.collapsing": "collapse",
    "studies.polytomy": "polytomy_study",
    "studies.polytomy_summary": "polytomy_summary",
    "studies.many_traits": "fit_traits",
    "studies.many_networks": "fit_networks",
    "plots.forest": "plot_forest",
    "plots.study": "plot_polytomy_study",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    pass
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
