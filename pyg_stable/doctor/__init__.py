"""Checks an installation. See docs/cli.md."""
