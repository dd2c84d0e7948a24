r"""The faster ways to make a batch."""
