"""Runs that repeat and resume bit for bit. See docs/determinism.md."""
