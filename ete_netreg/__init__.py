"""Regression between species' traits when their history has hybrids in it.

Names are imported on first use, so that the command line answers ``--help`` at once.
"""

import typing as _typing

lazy from ete_netreg.batches.comparison import compare as compare
lazy from ete_netreg.batches.many_networks import fit_networks as fit_networks
lazy from ete_netreg.batches.many_traits import fit_traits as fit_traits
lazy from ete_netreg.batches.selection import select as select
lazy from ete_netreg.batches.signal import signal as signal
lazy from ete_netreg.errors import (
    DataError as DataError,
    FitError as FitError,
    FormatError as FormatError,
    LimitError as LimitError,
    NetregError as NetregError,
    NetregWarning as NetregWarning,
    NetworkError as NetworkError,
)
lazy from ete_netreg.evolution import processes as _processes
lazy from ete_netreg.formats.tables.distances import read_distances as read_distances
lazy from ete_netreg.formats.tables.traits import read_traits as read_traits
lazy from ete_netreg.models.glm import NetworkGLM as NetworkGLM, pglm as pglm
lazy from ete_netreg.models.gls import NetworkGLS as NetworkGLS, pgls as pgls
lazy from ete_netreg.models.loading import load as load
lazy from ete_netreg.models.multivariate import mvpgls as mvpgls
lazy from ete_netreg.network.tree import Network as Network, read_networks as read_networks
lazy from ete_netreg.plots.forest import plot_forest as plot_forest
lazy from ete_netreg.plots.study import plot_polytomy_study as plot_polytomy_study
lazy from ete_netreg.simulation.collapsing import collapse as collapse
lazy from ete_netreg.simulation.generators import (
    random_network as random_network,
    random_tree as random_tree,
)
lazy from ete_netreg.simulation.polytomy import polytomy_study as polytomy_study
lazy from ete_netreg.simulation.polytomy_summary import polytomy_summary as polytomy_summary
lazy from ete_netreg.simulation.traits import simulate_traits as simulate_traits

__version__ = "0.2.0"

_NAMES = [name for name in globals() if not name.startswith("_")]

if _typing.TYPE_CHECKING:
    from ete_netreg.evolution.processes import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The processes are found in their file, so that a new one is written there alone."""
        if name == "__all__":
            return __dir__()
        if name[:1].isupper() and name in __dir__():
            return getattr(_processes, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    kinds = [kind.__name__ for kind in _processes.PROCESSES.values()]
    return sorted([*_NAMES, "Edges", "Process", "SearchScale", *kinds])
