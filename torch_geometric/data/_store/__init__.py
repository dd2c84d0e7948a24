r"""Prepares a dataset's folders once, whole, and for its own arguments."""
