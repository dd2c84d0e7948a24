r"""Chooses between corrected results and those of PyG 2.8.1, which exist for
the weights that were trained on them.
"""
from ._changes import _Change
from ._modules import _keep_keys_unless_loaded, _KeyedModule, _ModalModule
from ._switch import _result_mode, get_corrected_results, set_corrected_results

__all__ = [
    'get_corrected_results',
    'set_corrected_results',
    '_Change',
    '_KeyedModule',
    '_ModalModule',
    '_keep_keys_unless_loaded',
    '_result_mode',
]
