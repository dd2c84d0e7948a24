"""The patch engine and the maintainer's command, ``python -m tools``."""


class ForkError(Exception):
    """A problem that the maintainer has to fix. The message says how."""
