"""Time and peak memory of every public function and command, from 10 to 100,000 tips,
and from sparse networks to tangled ones.

python benchmarks/scaling.py [names of the functions to run]
"""

import contextlib
import gc
import io
import pickle
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from measuring import peak_megabytes, seconds, traits, verdict  # isort: skip

import ete3
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import ete_netreg as nr
from ete_netreg.cli import main as command_line
from ete_netreg.network.tree import MAX_DISPLAYED_TREES

SIZES = (10, 100, 1_000, 10_000, 100_000)
HYBRIDS = 3
TANGLES, TANGLED_SIZE = (10, 100, 300), 1_000
FORMULA = "y ~ x"


def jobs(size: int, hybrids: int, folder: Path) -> dict[str, Callable[[], object]]:
    net, tree = nr.random_network(size, hybrids, height=1, seed=0), nr.random_tree(size, seed=0)
    data, text, plain = traits(net), net.write(), ete3.Tree(tree.write())
    tips = net.get_leaf_names()
    network_file, table_file = str(folder / "net.nwk"), str(folder / "traits.csv")
    net.write(outfile=network_file)
    data.to_csv(table_file)
    fit, mean = partial(nr.pgls, FORMULA, data, net), nr.pgls("y ~ 1", data, net)
    res, part = fit(), nr.pgls(FORMULA, data[2:], net, unmatched="drop")
    individuals = pd.concat([data, data + np.random.default_rng(0).normal(0, 0.1, data.shape)])
    exog = np.column_stack([np.ones(size), data["x"]])
    wide = nr.simulate_traits(net, 10, seed=1).assign(x=data["x"])
    many = nr.fit_traits(wide.columns[:10], "~ x", wide, net, tau=0.5)
    study = nr.polytomy_study("birth_death", size, "bm", replicates=1)
    grid = f"--trees birth_death --sizes {size} --processes bm --replicates 1".split()

    def draw(plot: Callable[..., object]) -> None:
        figure = Figure()
        plot(ax=figure.add_subplot())
        figure.savefig(io.BytesIO())

    def run(*arguments: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert command_line(list(arguments)) == 0

    every = {
        "Network(text)": lambda: nr.Network(text),
        "read_networks": lambda: nr.read_networks(network_file),
        "from_ete": lambda: nr.Network.from_ete(plain),
        "read_traits": lambda: nr.read_traits(table_file),
        "write": net.write,
        "copy": net.copy,
        "pickle": lambda: pickle.loads(pickle.dumps(net)),
        "copy + prune": lambda: net.copy().prune(tips[::2]),
        "copy + set_outgroup": lambda: tree.copy().set_outgroup("t3"),
        "copy + add_reticulation": lambda: tree.copy().add_reticulation("t1", "t5", gamma=0.3),
        "hybrids": lambda: net.hybrids,
        "major_tree": net.major_tree,
        "displayed_trees": net.displayed_trees,
        "hybrid_ancestry": net.hybrid_ancestry,
        "net.plot": lambda: draw(net.plot),
        "random_tree": lambda: nr.random_tree(size),
        "random_network": lambda: nr.random_network(size, hybrids),
        "simulate_traits": lambda: nr.simulate_traits(net, 10),
        "collapse": lambda: nr.collapse(net, "root", 4),
        "pgls, tau fixed": lambda: fit(tau=0.5),
        "pgls": fit,
        "pgls, ou": lambda: fit(process="ou"),
        "pgls, paths": lambda: nr.pgls(FORMULA, table_file, network_file),
        "pgls, ete3 tree": lambda: nr.pgls(FORMULA, data, plain),
        "pgls, respelled names": lambda: nr.pgls(FORMULA, data.rename(index=str.upper), net),
        "pgls, individuals": lambda: nr.pgls(
            FORMULA, individuals, net, tau=0.5, measurement_error=True
        ),
        "NetworkGLS(arrays)": lambda: nr.NetworkGLS(
            data["y"].to_numpy(), exog, net, data.index
        ).fit(),
        "pgls + summary": lambda: str(fit().summary()),
        "profile": res.profile,
        "test_evo, 19": lambda: res.test_evo(replicates=19),
        "bootstrap, 20": lambda: res.bootstrap(20, seed=0),
        "test_shifts": res.test_shifts,
        "loo": res.loo,
        "predict_taxa": lambda: part.predict_taxa(data),
        "ancestral_states": mean.ancestral_states,
        "annotate": mean.annotate,
        "res.plot": lambda: draw(res.plot),
        "compare, bm and lambda": lambda: nr.compare(FORMULA, data, net, process=["bm", "lambda"]),
        "fit_traits, 10": lambda: nr.fit_traits(wide.columns[:10], "~ x", wide, net),
        "fit_networks, 5": lambda: nr.fit_networks(FORMULA, data, [net] * 5),
        "polytomy_study, 17": lambda: nr.polytomy_study("birth_death", size, "ou", replicates=1),
        "polytomy_summary": lambda: nr.polytomy_summary(study),
        "plot_polytomy_study": lambda: draw(partial(nr.plot_polytomy_study, study)),
        "plot_forest": lambda: draw(partial(nr.plot_forest, many)),
        "command polytomy-study": lambda: run("polytomy-study", *grid),
        "command fit": lambda: run("fit", network_file, table_file, FORMULA),
        "command compare": lambda: run(
            "compare", network_file, table_file, FORMULA, "--process", "bm"
        ),
        "command info": lambda: run("info", network_file, table_file),
        "command plot": lambda: run("plot", network_file, "-o", str(folder / "net.png")),
    }
    if 2**hybrids > MAX_DISPLAYED_TREES:
        del every["displayed_trees"]
    if size <= 1_000:
        every["covariance (dense)"] = net.covariance
    if size <= 100:
        distances = 2 * (1 - net.covariance()) * (1 - np.eye(size))
        every["calibrate (dense)"] = lambda: net.calibrate(distances)
        distances.to_csv(distance_file := str(folder / "distances.csv"))
        every["command calibrate (dense)"] = lambda: run("calibrate", network_file, distance_file)
    return every


def seconds_alone(work: Callable[[], object]) -> float:
    """The median of three calls, none of which pays for collecting the last one's trees."""
    times = []
    for _ in range(3):
        gc.collect()
        times.append(seconds(work, 0))
    return statistics.median(times)


def tangled() -> None:
    print("\nOne default fit on 10,000 tips")
    for hybrids in (0, 10, 100, 300, 1000):
        net = nr.random_network(10_000, hybrids, seed=0)
        fit = partial(nr.pgls, FORMULA, traits(net), net)
        print(f"{hybrids:5} hybrids: {1e3 * seconds(fit):7.0f} ms, {peak_megabytes(fit):5.0f} MB")


def measure(size: int, hybrids: int, chosen: list[str]) -> pd.DataFrame:
    """Each function's milliseconds and peak megabytes on `size` tips."""
    matplotlib.use("Agg")
    warnings.simplefilter("ignore", nr.NetregWarning)
    table = pd.DataFrame()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        every = jobs(size, hybrids, Path(folder))
        warm_ups = jobs(min(size, 1_000), hybrids, Path(other))
        for name, work in every.items():
            if name in chosen or not chosen:
                warm_ups[name]()
                spent = seconds(work, 0.1) if size < 10_000 else seconds_alone(work)
                table.loc[name, ["ms", "MB"]] = 1e3 * spent, peak_megabytes(work)
    return table


def sweep(cases: dict[int, tuple[int, int]], chosen: list[str]) -> tuple[pd.DataFrame, ...]:
    """The times and the memory, with a column for each case of tips and hybrids."""
    # A process per case: nodes built in the holes that other work left are slow to read.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        tables = {key: pool.submit(measure, *case, chosen).result() for key, case in cases.items()}
    figures = pd.concat(tables, axis=1).swaplevel(axis=1)
    return figures["ms"], figures["MB"].add_prefix("MB ")


def by_tangle() -> None:
    times, memory = sweep({hybrids: (TANGLED_SIZE, hybrids) for hybrids in TANGLES}, [])
    print(f"\nMilliseconds and peak memory on {TANGLED_SIZE:,} tips, by number of hybrids")
    print(times.join(memory).round(1).to_string(na_rep=""))


def main(chosen: list[str]) -> bool:
    times, memory = sweep({size: (size, HYBRIDS) for size in SIZES}, chosen)
    growth = pd.DataFrame({"time x": times[SIZES[-1]] / times[SIZES[-2]]})
    growth["memory x"] = memory.iloc[:, -1] / memory.iloc[:, -2]
    print("Milliseconds by number of tips, peak memory, and growth from 10,000 to 100,000 tips")
    print(times.join(memory).join(growth).round(1).to_string(na_rep=""))
    if not chosen:
        by_tangle()
        tangled()
    worst = ((f"worst {name} ({growth[name].idxmax()})", growth[name].max()) for name in growth)
    met = [verdict(*pair, 15, at_most=True) for pair in worst]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
