"""The commands that turn a network into a picture or into a dated network."""

from argparse import Namespace

from ete_netreg.cli.console import tell
from ete_netreg.cli.inputs import network_and_new_names, network_of, table_of
from ete_netreg.cli.outputs import emit
from ete_netreg.data.matching import column_of, row_names
from ete_netreg.errors import DataError, listing
from ete_netreg.formats.tables.distances import read_distances
lazy from ete_netreg.graph import calibration
lazy from ete_netreg.network.tree import Network
lazy from ete_netreg.plots.network import plot_network
lazy from ete_netreg.plots.saving import picture_saver


def plot(options: Namespace) -> None:
    save, graph, trait = picture_saver(options.output), network_of(options), options.trait
    if options.traits is not None:
        table = table_of(options, trait or "")
        if trait not in table.columns:
            raise DataError(
                f"Choose the column to show with --trait: {listing(table.columns, 20)}."
            )
        trait = column_of(table, trait).set_axis(row_names(table, options.taxon, graph, [trait]))
    save(
        plot_network(
            graph,
            trait=trait,
            style=options.style,
            tip_labels={"yes": True, "no": False}.get(options.tip_labels),
            gamma_labels=not options.no_gamma_labels,
            legend=not options.no_legend,
        )
    )


def calibrate(options: Namespace) -> None:
    (undated, new_names), distances = network_and_new_names(options), None
    if options.distances is not None:
        distances = read_distances(
            options.distances, na_values=options.na_values, encoding=options.encoding
        ).rename(index=new_names, columns=new_names)
    graph = calibration.calibrate(undated, distances)
    dated = Network.from_graph(graph)
    emit("[&U]" * graph.unrooted + str(dated.write()), options.output, is_data=True)
    if distances is not None:
        tell("note", f"The sum of squares over pairs of tips is {dated.sum_of_squares:.5g}.")
