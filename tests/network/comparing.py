"""Descriptions of a network that do not go through the writer."""

from ete_netreg.network.sources import as_graph


def exact(source):
    """Every number and name in a network, in order. As text, NaN equals NaN."""
    graph = as_graph(source)
    arrays = (graph.parent, graph.child, graph.length, graph.gamma, graph.support)
    return list(graph.names), dict(graph.tags), [repr(array.tolist()) for array in arrays]


def edges_into(node):
    return [(edge.parent.name, edge.length, round(edge.gamma, 12)) for edge in node.parent_edges]
