r"""An index, its CSR form and the cache of those."""
