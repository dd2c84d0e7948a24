r"""Modules that keep a mode, and adapt it to the weights that they load."""
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torch_geometric._torch import Loading, StateSteps
from torch_geometric.corrections._changes import KEPT, _Change
from torch_geometric.corrections._switch import OLD_WEIGHTS, _result_mode

KEY = 'corrected_results'

_reported_load: object = None


class _ModalModule(StateSteps):
    r"""A module with a correction that its weights cannot show.

    Only the metadata of a :meth:`state_dict` tells old weights from new ones,
    and it is easily lost. So it decides about a warning, and nothing else.
    """
    __constants__ = ['_result_mode']
    _result_mode = OLD_WEIGHTS  # Older pickles lack it.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._result_mode = _result_mode()

    def _before_load(self, loading: Loading) -> None:
        if (self._result_mode in ('default', OLD_WEIGHTS)
                and _has_weights(self, loading.state, loading.prefix)):
            self._result_mode = OLD_WEIGHTS if loading.is_old else 'default'

    def _mode_for_loading(self) -> str:
        r"""A choice also counts if it was made after the module was built."""
        if self._result_mode not in ('default', OLD_WEIGHTS):
            return self._result_mode
        return 'quiet' if _result_mode() == 'stock' else _result_mode()


class _KeyedModule(_ModalModule):
    r"""A module whose weights say which formula they were trained with.

    With the corrected one, it writes the scalar :obj:`KEY`. That is no buffer,
    since :class:`DistributedDataParallel` would then broadcast in each call,
    and hang in a model that one process evaluates alone.
    """
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        setattr(self, KEY, torch.ones(()))  # The version of its format.

    def _old_formula(self) -> str | None:
        r"""Says what PyG 2.8.1 does, if that differs in this configuration."""
        raise NotImplementedError

    def _set_formula(self, is_old: bool) -> None:
        r"""For a module that does not read its mode at each call."""

    def _writes_key(self) -> bool:
        return self._result_mode != 'stock' and self._old_formula() is not None

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        if self._writes_key():
            state[prefix + KEY] = getattr(self, KEY)

    def _before_load(self, loading: Loading) -> None:
        global _reported_load
        if (formula := self._old_formula()) is None:
            return
        own, mode = getattr(self, KEY), self._mode_for_loading()
        given = loading.state.pop(loading.prefix + KEY, None)
        delattr(self, KEY)  # It is a buffer after scripting.
        own = torch.ones((), device='cpu') if own.is_meta else own
        setattr(self, KEY, own)

        was_old = self._result_mode == 'stock'
        if given is not None:
            self._result_mode = 'default' if mode == 'stock' else mode
        elif mode != 'corrected' and _has_weights(self, loading.state,
                                                  loading.prefix):
            self._result_mode = 'stock'
            if mode == 'default' and _reported_load is not loading.call:
                _reported_load = loading.call
                _Change(formula, KEPT).report()
        if was_old != (self._result_mode == 'stock'):
            self._set_formula(is_old=not was_old)

    def _after_move(self, move: Callable[[Tensor], Tensor]) -> None:
        if KEY in vars(self):
            setattr(self, KEY, move(getattr(self, KEY)))

    def __prepare_scriptable__(self) -> Module:
        # A scripted module saves and loads nothing but parameters and buffers.
        if self._writes_key() and KEY in vars(self):
            self.register_buffer(KEY, vars(self).pop(KEY))
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not hasattr(self, KEY):
            self._adopt(vars(self).pop('_corrected', None))

    def _adopt(self, was_corrected: bool | None) -> None:
        r"""Upgrades a module from PyG, or from pyg-stable 0.2.0 or before."""
        setattr(self, KEY, torch.ones(()))
        self._result_mode = 'corrected' if was_corrected else 'stock'
        if was_corrected is None and (formula := self._old_formula()):
            if (change := _Change(formula, KEPT)).is_due(OLD_WEIGHTS):
                change.report()


def _keep_keys_unless_loaded(owner: Module, state: dict[str, Any], prefix: str,
                             *args: Any) -> None:
    r"""A hook for the owner of a keyed module without weights, which cannot
    tell old weights from a partial load that leaves its owner out.
    """
    if not _has_weights(owner, state, prefix):
        for name, module in owner.named_modules():
            if isinstance(module, _KeyedModule) and module._writes_key():
                state.setdefault(f'{prefix}{name}.{KEY}', getattr(module, KEY))


def _has_weights(module: Module, state: dict[str, Any], prefix: str) -> bool:
    r"""Whether :obj:`state` is meant for it, as any is if it has none."""
    if next(module.parameters(), None) is None:
        return True
    own = {name.partition('.')[0] for name, _ in module.named_parameters()}
    return any(key[len(prefix):].partition('.')[0] in own for key in state
               if key.startswith(prefix))
