r"""Edits graphs and batches, and keeps all their attributes in step."""
