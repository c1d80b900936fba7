"""The array graph, and the ETE tree with a reticulation layer."""
