from typing import Any

import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric._torch import Loading, why_not_compilable, why_not_eager
from torch_geometric.nn.pool.select.base import Select


class SelectByWeight(Select, corrections._ModalModule):
    r"""Projects by :obj:`weight`, or serves a layer that brings its own score,
    which a negative weight would turn upside down.

    The weight is then held at one, so that a checkpoint needs no further key.
    Any other value that is loaded was learned around, and acts as in PyG
    2.8.1. It stays trainable, since optimizers that were saved count on that.
    """
    __constants__ = ['_result_mode', '_is_held']
    _ranks_given_scores = _is_held = False
    weight: Tensor

    def _rank_given_scores(self) -> None:
        self._ranks_given_scores = True
        self._start_at_one()

    def _start_at_one(self) -> None:
        self._is_held = (self._ranks_given_scores
                         and self._result_mode != 'stock')
        if self._is_held:
            self.weight.data.fill_(1)

    def _projection(self) -> Tensor:
        if not self._is_held:
            return self.weight
        may_write = self.training
        if not torch.jit.is_scripting():
            why_not = (why_not_compilable
                       if torch.compiler.is_compiling() else why_not_eager)
            may_write = may_write and why_not(self.weight) is None
        if may_write:
            self._undo_decay()
        # A gradient of zero keeps it among the parameters that are in use.
        return self._sign() + 0 * self.weight

    def _sign(self) -> Tensor:
        # As `copysign`, which ONNX lacks. A zero keeps its sign.
        is_negative = self.weight.detach().reciprocal() < 0
        return 1 - 2 * is_negative.to(self.weight.dtype)

    def _undo_decay(self) -> None:
        self.weight.data.copy_(self._sign())

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        if self._is_held:
            self._undo_decay()

    def _before_load(self, loading: Loading) -> None:
        key = f'{loading.prefix}weight'
        weight = loading.state.get(key)
        if (self._ranks_given_scores and isinstance(weight, Tensor)
                and not weight.is_meta):
            if self._mode_for_loading() == 'corrected':
                # Only a softmax sees its size.
                weight = loading.state[key] = (torch.ones_like(weight)
                                               if self.min_score is None else
                                               weight.abs())
            self._is_held = bool((weight == 1).all())
        super()._before_load(loading)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__dict__.pop('_keeps_order', False):  # From pyg-stable 0.2.0.
            self._ranks_given_scores = True
            self.weight.data.abs_()
