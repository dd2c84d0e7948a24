r"""The fused forms of one :meth:`message` or :meth:`edge_update`."""
