"""Coverage, false positives and power of `mvpgls` with default options, in percent.

Each replicate has a new network, a Brownian predictor, correlated responses and random gaps. Power
is against slopes that a test with the true covariance and no gaps finds 80% of the time.

    python benchmarks/multivariate_calibration.py [replicates [some cells' numbers]]
"""

import sys
import warnings
from typing import NamedTuple

from measuring import verdict  # isort: skip

import numpy as np
import pandas as pd
from multivariate import correlated, correlations
from rates import stream
from scipy import optimize, stats

import ete_netreg as nr


class Cell(NamedTuple):
    taxa: int
    traits: int = 3
    gaps: float = 0.3
    signal: float = 1.0
    hybrids: int = 0
    #: The variance of a measurement error, which the fit is then told to estimate.
    error: float = 0.0


CELLS = [
    *(Cell(20, 2), Cell(20), Cell(20, signal=0.7), Cell(20, gaps=0.2, hybrids=2)),
    *(Cell(20, 2, error=0.2), Cell(100, 4), Cell(100, 4, signal=0.7), Cell(100, hybrids=4)),
    Cell(100, error=0.2),
]


def findable(cell: Cell, network: nr.Network, x: np.ndarray) -> float:
    """The slope that all responses share."""
    v = np.asarray(network.covariance(process=nr.Lambda(cell.signal)))
    size, exog = cell.traits, np.kron(np.column_stack([np.ones(len(x)), x]), np.eye(cell.traits))
    whole = np.kron(v, correlations(size)) + cell.error * np.eye(len(exog))
    precision = np.linalg.inv(np.linalg.inv(exog.T @ np.linalg.solve(whole, exog))[size:, size:])
    df = size, cell.taxa - 1 - size
    needed = optimize.brentq(lambda at: stats.ncf.sf(stats.f.isf(0.05, *df), *df, at) - 0.8, 1, 99)
    return np.sqrt(needed / precision.sum())


def replicate(cell: Cell, rng: np.random.Generator) -> dict[str, float]:
    network = nr.random_network(cell.taxa, cell.hybrids, height=1, seed=rng)
    truth = correlated(network, cell.traits, nr.Lambda(cell.signal), rng)
    truth += rng.normal(0, np.sqrt(cell.error), truth.shape)
    x = nr.simulate_traits(network, seed=rng)["trait1"]
    data = truth.mask(rng.random(truth.shape) < cell.gaps)
    try:
        null, real = (
            nr.mvpgls(truth, "~ x", own.assign(x=x), network, measurement_error=cell.error > 0)
            for own in (data, data.add(findable(cell, network, x.to_numpy()) * x, axis=0))
        )
    except nr.FitError, nr.DataError:
        return {"refused": 1.0}
    gaps, sigma = null.impute(), correlations(cell.traits)

    def covered(table: pd.DataFrame, values: object) -> float:
        return ((table["lower"] <= values) & (values <= table["upper"])).mean()

    return {
        "refused": 0.0,
        "gaps": covered(gaps, [truth.loc[at] for at in gaps.index]),
        "correlations": covered(null.correlation_conf_int(), sigma[np.triu_indices(len(sigma), 1)]),
        "covariances": covered(null.covariance_conf_int(), sigma[np.triu_indices(len(sigma))]),
        "slopes": covered(null.conf_int().xs("x", level="term"), 0.0),
        "manova": float(null.manova().loc["x", "pvalue"] < 0.05),
        "power": float(real.manova().loc["x", "pvalue"] < 0.05),
    }


def main(replicates: int = 400, *chosen: int) -> bool:
    warnings.simplefilter("ignore", nr.NetregWarning)
    rows = []
    for cell in [CELLS[at] for at in chosen] or CELLS:
        rng = stream(*cell)
        rows.append(100 * pd.DataFrame(replicate(cell, rng) for _ in range(replicates)).mean())
        print(cell, rows[-1].round(1).to_dict(), sep="\n    ", flush=True)
    table = pd.DataFrame(rows)
    met = [verdict(f"{name} covered", table[name].min(), 92) for name in ("gaps", "correlations")]
    return all([*met, verdict("manova's false positives", table["manova"].max(), 8, at_most=True)])


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
