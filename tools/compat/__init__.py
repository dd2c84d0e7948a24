"""Runs upstream's tests and examples on stock and on the fork."""
