"""Runs upstream's examples, unchanged, on stock and on the fork."""
