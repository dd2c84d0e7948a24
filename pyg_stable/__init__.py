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
    'empty_cache': 'memory',
}
__all__ = [
    'check_layer', 'check_transform', 'find_nan', 'NonFiniteError',
    'audit_determinism', 'audit_mps', 'explain_paths', 'make_repeatable',
    'get_random_state', 'set_random_state', 'SeededLoader', 'empty_cache'
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyg_stable.checks.layer.report import check_layer
    from pyg_stable.checks.transform.report import check_transform
    from pyg_stable.diagnose.audit import audit_determinism, audit_mps
    from pyg_stable.diagnose.nan import NonFiniteError, find_nan
    from pyg_stable.diagnose.paths import explain_paths
    from pyg_stable.memory import empty_cache
    from pyg_stable.repeatable.loader import SeededLoader
    from pyg_stable.repeatable.state import (
        get_random_state,
        make_repeatable,
        set_random_state,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in _API:
            raise AttributeError(f"module 'pyg_stable' has no attribute "
                                 f"'{name}'")
        from importlib import import_module
        return getattr(import_module(f'pyg_stable.{_API[name]}'), name)
