"""A maintained fork of PyTorch Geometric. Import it as `torch_geometric`."""
# Every interpreter imports this at start-up, so it must stay empty of imports.

__version__ = '0.3.0'

_API = {
    'check_layer': 'checks.layer.report',
    'check_transform': 'checks.transform.report',
    'find_nan': 'diagnose.nan',
    'NonFiniteError': 'diagnose.nan',
    'audit_determinism': 'diagnose.audit',
    'audit_mps': 'diagnose.audit',
    'explain_paths': 'diagnose.paths',
    'make_repeatable': 'repeatable.state',
    'get_random_state': 'repeatable.state',
    'set_random_state': 'repeatable.state',
    'SeededLoader': 'repeatable.loader',
}
__all__ = list(_API)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> 'Any':
    if name not in _API:
        raise AttributeError(f"module 'pyg_stable' has no attribute '{name}'")
    from importlib import import_module
    return getattr(import_module(f'pyg_stable.{_API[name]}'), name)
