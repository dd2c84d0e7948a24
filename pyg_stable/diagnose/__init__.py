"""Watches the operations of a user's program. See docs/cli.md."""
