"""Fits per second against phylolm's: the polytomy study, many traits, and the bootstrap."""

import sys
import time

from measuring import Phylolm, seconds, traits, verdict  # isort: skip

import numpy as np
import pandas as pd

import ete_netreg as nr
from ete_netreg.graph.collapsing import KINDS, LEVELS, collapsed
from ete_netreg.simulation import polytomy


def study() -> bool:
    """Every eighth cell of the full grid, in which each process comes up equally often."""
    cells = polytomy.study_cells(None, None, list(polytomy.TRUE_VALUES))[::8]
    polytomies = [("resolved", 0), *((k, level + 1) for k in KINDS for level in range(LEVELS))]
    peer, rows = Phylolm(), []
    for cell in cells:
        polytomy.run_part(cell, polytomies, [0], seed=1)
        start = time.perf_counter()
        ours = polytomy.run_part(cell, polytomies, range(3), seed=0)
        spent = time.perf_counter() - start
        for replicate in range(3):
            resolved, x, y = cell.simulate(0, replicate)
            data = pd.DataFrame({"x": x, "y": y}, index=resolved.tip_names)
            for tree in map(nr.Network.from_graph, collapsed(resolved, polytomies)):
                peer.add(tree, data, cell.process, upper=3 if cell.process == "kappa" else None)
        theirs = peer.run()
        rows.append(
            (cell.process, 1e3 * spent / len(ours), 1e3 * theirs.dropna()["seconds"].mean())
        )
    table = pd.DataFrame(rows, columns=["process", "ours_ms", "phylolm_ms"])
    print(table.groupby("process").mean().round(2))
    print("Our time includes simulating and collapsing, and integrated errors; phylolm's does not.")
    ratio = table["phylolm_ms"].sum() / table["ours_ms"].sum()
    return verdict(f"polytomy study, {len(cells)} cells, times phylolm", ratio, 40)


def many_traits(count: int = 2000) -> bool:
    tree = nr.random_tree(100, seed=0)
    data = nr.simulate_traits(tree, count, process=nr.Lambda(0.6), seed=1)
    responses = list(data.columns)
    data = data.assign(x=nr.simulate_traits(tree, seed=2)["trait1"])
    nr.fit_traits(responses[:2], "~ x", data, tree, process="lambda")
    start = time.perf_counter()
    ours = nr.fit_traits(responses, "~ x", data, tree, process="lambda")
    spent = time.perf_counter() - start
    peer = Phylolm()
    for response in responses:
        peer.add(tree, pd.DataFrame({"x": data["x"], "y": data[response]}), "lambda")
    theirs = peer.run()
    shortfall = (theirs["llf"] - ours.drop_duplicates("trait")["llf"].to_numpy()).max()
    print(f"{count} traits: {spent:.2f} s against {theirs['seconds'].sum():.1f} s")
    agrees = verdict("phylolm's llf above ours", shortfall, 1e-6, at_most=True)
    default = seconds(lambda: nr.fit_traits(responses, "~ x", data, tree))
    print(f'Under "auto": {default:.2f} s')
    # Three times the ratio of version 0.1.0.
    return verdict("fit_traits, times phylolm", theirs["seconds"].sum() / spent, 135) and agrees


def at_fixed_theta(count: int = 20_000) -> bool:
    tree = nr.random_tree(100, seed=0)
    data = nr.simulate_traits(tree, count, seed=1)
    responses, data = list(data), data.join(traits(tree)["x"])
    whiten = nr.pgls("trait1 ~ x", data[["trait1", "x"]], tree, process="bm").model.whiten
    values, exog = data[responses].to_numpy(), np.column_stack([np.ones(100), data["x"]])
    bare = seconds(lambda: np.linalg.lstsq(whiten(exog), whiten(values)), 1)
    ours = seconds(lambda: nr.fit_traits(responses, "~ x", data, tree, process="bm"), 1)
    print(f"{count} traits under one V: {ours:.2f} s")
    return verdict("over the bare whitening and least squares", ours / bare, 8, at_most=True)


def bootstrap() -> bool:
    network = nr.random_network(100, 3, seed=0)
    fit = nr.pgls("y ~ x", traits(network, nr.Lambda(0.6)), network, process="lambda")
    spent = seconds(lambda: fit.bootstrap(1000, seed=0), 2)
    return verdict("seconds for 1,000 replicates with lambda and tau", spent, 0.5, at_most=True)


if __name__ == "__main__":
    sys.exit(not all([study(), many_traits(), at_fixed_theta(), bootstrap()]))
