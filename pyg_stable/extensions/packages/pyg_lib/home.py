"""A folder that scripts may ask for. Nothing here writes to it."""
import os

_chosen: list[str] = []


def get_home_dir() -> str:
    default = os.environ.get('PYG_LIB_HOME', '~/.cache/pyg_lib')
    return _chosen[0] if _chosen else os.path.expanduser(default)


def set_home_dir(path: str) -> None:
    _chosen[:] = [path]
