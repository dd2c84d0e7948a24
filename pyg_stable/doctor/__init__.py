"""Checks an installation. See docs/diagnose.md."""
