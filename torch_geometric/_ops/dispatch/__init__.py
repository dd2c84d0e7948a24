r"""Chooses the path and the backend of a call, and says why."""
