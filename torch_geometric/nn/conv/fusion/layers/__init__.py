r"""The fused forms of whole layers, from self-loops to aggregation.

Each returns :obj:`None`, before any side effect, where the layer must take its
own steps. See :mod:`torch_geometric._ops.sparse.self_loops` for the slots.
"""
