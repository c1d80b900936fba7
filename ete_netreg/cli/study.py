"""The command ``polytomy-study``."""

from argparse import Namespace

from ete_netreg.cli.outputs import emit_table, picture_saver
from ete_netreg.simulation.polytomy import polytomy_study
from ete_netreg.simulation.polytomy_summary import polytomy_summary
lazy from ete_netreg.plots.study import plot_polytomy_study


def study(options: Namespace) -> None:
    save = picture_saver(options.plot)
    table = polytomy_study(
        options.trees,
        options.sizes,
        options.processes,
        options.kinds,
        options.levels,
        options.replicates,
        polytomies=options.polytomies,
        seed=options.seed,
        out=options.checkpoints,
        n_jobs=options.jobs,
    )
    by = list(dict.fromkeys(options.by))
    emit_table(table if options.each_fit else polytomy_summary(table, by), options)
    if save:
        save(plot_polytomy_study(table))
