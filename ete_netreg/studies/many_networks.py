"""One formula over a sample of networks, pooled by Rubin's rules."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ete_netreg.covariance.processes import Process
from ete_netreg.errors import FitError, NetworkError, listing, warn
from ete_netreg.network.graph import Graph
from ete_netreg.network.lookup import exact_positions
from ete_netreg.network.sources import read_graphs
from ete_netreg.parallel import run_tasks
from ete_netreg.regression.estimation import Estimate, Settings, estimate
from ete_netreg.regression.formula import users_variables
from ete_netreg.regression.integration import checked_cov_type
from ete_netreg.regression.matching import Match
from ete_netreg.regression.observations import Naming, from_table
from ete_netreg.regression.renaming import Rename, read_new_names, renamed
from ete_netreg.regression.sample import Sample
from ete_netreg.regression.tabular import Tabular
from ete_netreg.studies.records import Record, fit_records, records_table, with_tests

_BATCH = 25


@dataclass(frozen=True, repr=False)
class PooledResults(Tabular):
    """The coefficients over a sample of networks."""

    #: By term: coef, se, lower, upper, pvalue, df_resid, and the variance's `between` share.
    table: pd.DataFrame
    #: A row per network and term, with the reason in `note` where a fit failed.
    fits: pd.DataFrame
    match: Match

    @property
    def params(self) -> pd.Series:
        return self.table["coef"]

    @property
    def bse(self) -> pd.Series:
        return self.table["se"]

    @property
    def pvalues(self) -> pd.Series:
        return self.table["pvalue"]


def fit_networks(
    formula: str,
    data: Any,
    networks: Any,
    *,
    taxon: str | None = None,
    process: str | Process = "bm",
    tau: float | None = None,
    inheritance: str = "file",
    measurement_error: bool = False,
    rename: Rename = None,
    unmatched: str = "warn",
    reml: bool = False,
    cov_type: str = "integrated",
    n_jobs: int | None = None,
) -> PooledResults:
    """Fit a formula on each network of a posterior or bootstrap sample, and pool the fits.

    `networks` is a list, or a file, of networks with the same tips. The other parameters are
    as in `pgls`. The pooled variance adds the spread between networks to the mean variance
    within, and its degrees of freedom are Barnard and Rubin's, for small samples.
    """
    checked_cov_type(cov_type)
    settings = Settings.checked(process, tau, inheritance, measurement_error, reml)
    graphs = read_graphs(networks)
    if not graphs:
        raise NetworkError("There is no network to fit.")
    if isinstance(rename, str | os.PathLike):  # Once, and not for each network.
        every_tip = dict.fromkeys(name for graph in graphs for name in graph.tip_names)
        rename = read_new_names(rename, list(every_tip))
    graphs = [renamed(graph, rename) for graph in graphs]
    tips = set(graphs[0].tip_names)
    for number, graph in enumerate(graphs):
        if tips != set(graph.tip_names):
            raise NetworkError(
                f"Networks 0 and {number} differ in their tips "
                f"({listing(sorted(tips ^ set(graph.tip_names)))}). Prune all to the same."
            )
    naming = Naming(taxon, None, unmatched, settings.measurement_error)
    observations = from_table(formula, data, graphs[0], naming, users_variables())
    shared = observations.match.taxa, observations.sample, settings, cov_type
    starts = range(0, len(graphs), _BATCH)
    tasks = ((first, graphs[first : first + _BATCH], *shared) for first in starts)
    batches = run_tasks(_fit_batch, tasks, total=len(starts), n_jobs=n_jobs, title="Networks")
    fits = records_table([record for batch in batches for record in batch], "network")

    failed = fits[fits["coef"].isna()].drop_duplicates("network")
    if len(failed) == len(graphs):
        raise FitError(f"No network could be fitted. The first: {failed['note'].iloc[0]}")
    if len(failed):
        warn(
            f"{len(failed)} of {len(graphs)} networks could not be fitted and are not pooled: "
            f"{listing(failed['network'])}. The first: {failed['note'].iloc[0]}"
        )
    return PooledResults(_pool(fits.dropna(subset="coef")), fits, observations.match)


def _fit_batch(
    first: int,
    graphs: list[Graph],
    taxa: list[str],
    sample: Sample,
    settings: Settings,
    cov_type: str,
) -> list[Record]:
    records = []
    for number, graph in enumerate(graphs, first):

        def fit(graph: Graph = graph) -> Estimate:
            tips = graph.tips[exact_positions(taxa, graph.tip_names)]  # All have the same tips.
            return estimate(settings.structure(graph, tips), sample, settings)

        records += [
            {"network": number, **own} for own in fit_records(fit, sample.design.names, cov_type)
        ]
    return records


def _pool(fits: pd.DataFrame) -> pd.DataFrame:
    by_term = fits.assign(variance=fits["se"] ** 2).groupby("term", sort=False)
    count, complete = fits["network"].nunique(), float(fits["df_resid"].iloc[0])
    between = (1 + 1 / count) * by_term["coef"].var().fillna(0.0)
    total = by_term["variance"].mean() + between
    share = between / total
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    # Networks that all agree add nothing, and must not cost degrees of freedom either.
    df = (1 / (share**2 / max(count - 1, 1) + 1 / observed)).where(share > 1e-12, complete)
    table = with_tests(
        pd.DataFrame({"coef": by_term["coef"].mean(), "se": total**0.5, "df_resid": df})
    )
    return table.assign(between=share)[
        ["coef", "se", "lower", "upper", "pvalue", "df_resid", "between"]
    ]
