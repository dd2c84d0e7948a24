r"""Pickled loaders name this class by this module."""
from torch_geometric._ops.sampling.csc_graph import CSCGraph as Relation

__all__ = ['Relation']
