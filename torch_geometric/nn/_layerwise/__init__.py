r"""Runs a model over a whole graph, one layer at a time."""
