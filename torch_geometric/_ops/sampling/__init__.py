r"""Neighbor sampling and random walks."""
