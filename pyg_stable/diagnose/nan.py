"""Follows each NaN and infinity from the operation that makes it."""
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.weak import WeakIdKeyDictionary

from pyg_stable.diagnose.findings import Finding, Kind, NonFiniteError
from pyg_stable.diagnose.harm import Harm
from pyg_stable.diagnose.place import Place
from pyg_stable.diagnose.runtime import runtime
from pyg_stable.diagnose.values import (
    Range,
    floats_of,
    is_finite,
    is_whole,
    range_of,
    storage_of,
)
from pyg_stable.diagnose.watcher import (
    OVERWRITING,
    UNINITIALISED,
    Overload,
    Watcher,
    in_backward,
    leaves,
    name_of,
    written,
)

__all__ = ['Finding', 'Kind', 'NonFiniteError', 'find_nan']

# A zero gives these an exact infinity, which programs go on to mask.
_POLES = ('div', 'reciprocal', 'pow', 'rsqrt', 'log', 'log2', 'log10', 'xlogy')
# These give an infinity for an empty or a masked group.
_EXTREMES = ('segment_reduce', '_log_softmax', 'logsumexp')
_PRODUCTS = ('mm', 'addmm', 'bmm', 'convolution', 'native_batch_norm',
             'neighbor_sum', 'edge_dot', 'additive_scores', 'additive_grads',
             'normalized_sum', 'attend', 'attend_grads', 'reduce_messages',
             'reduce_messages_grads', 'typed_sum', 'typed_sum_grads')
_SCALER_TRIES = 24  # By then the default scale has fallen far below one.


class find_nan(Watcher):
    """Raises `NonFiniteError` at the first operation, forward or backward,
    that turns finite inputs into NaN or overflows.

    With `strict=False` it raises only if the value reaches a loss, a gradient,
    a weight, a buffer or the output of the outermost module. The error still
    names the operation that made it.

    Example:
        >>> with pyg_stable.find_nan():
        ...     model(x, edge_index).sum().backward()
    """
    def __init__(self, *, strict: bool = True) -> None:
        super().__init__()
        self.finding: Finding | None = None
        self._origins = WeakIdKeyDictionary()  # By storage.
        self._harm = None if strict else Harm(self._origins, self._stop)
        self._is_scaled = False
        self._scaled_overflows: set[int | None] = set()  # Passes in a row.

    def __enter__(self) -> 'find_nan':
        super().__enter__()
        self.hooks.enter_context(
            register_optimizer_step_pre_hook(self._check_step))
        if self._harm is not None:
            self.hooks.enter_context(self._harm.around_backward())
        return self

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        if self._harm is not None and not any(error) and not self.finding:
            self._harm.check_modules()

    @property
    def stopped_the_run(self) -> bool:
        return self.finding is not None

    def __repr__(self) -> str:
        return str(self.finding or self.summary(
            'No NaN or overflow reached a loss, a gradient, a weight, a '
            'buffer or an output.' if self.
            _harm else 'No operation made a NaN or overflowed.'))

    def on_output(self, module: Module, out: Any) -> None:
        if self._harm is not None:
            self._harm.check_call(module, out)

    def on_step(self, optimizer: Any) -> None:
        if self._harm is not None:
            self._harm.check_weights(optimizer)

    def on_node(self, place: Place) -> None:
        self._is_scaled |= 'scaler' in place.landmarks

    def run(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        if func.is_view and func is not torch.ops.aten.lift_fresh.default:
            return func(*args, **kwargs)

        name, targets = name_of(func), written(func, args, kwargs)
        is_read = name not in OVERWRITING and 'out' not in kwargs
        before = {id(x): range_of(x) if is_read else None for x in targets}
        out = self.call(func, args, kwargs)

        results = targets or list(leaves(out))
        for result in results[:1] if 'attention' in name else results:
            if (values := floats_of(result)) is None:
                continue
            if name in UNINITIALISED:
                self._origins[values.untyped_storage()] = self._finding(
                    Kind.UNINITIALISED, name, [], values)
            elif not is_finite(values):
                given = list(leaves([args, list(kwargs.values())]))
                ranges = [
                    before[id(x)] if id(x) in before else range_of(x)
                    for x in given
                ]
                self._explain(name, values, given, list(filter(None, ranges)),
                              bool(targets))
            elif self._origins and is_whole(values):
                self._origins.pop(values.untyped_storage(), None)
        return out

    def _explain(self, name: str, out: Tensor, given: list[Any],
                 inputs: list[Range], is_in_place: bool) -> None:
        """Alarms, or notes where the non-finite values in `out` came from."""
        has_nan = bool(out.isnan().any())
        tainted = [x for x in inputs if not x.is_finite or self._is_junk(x)]
        if not tainted:
            origin = alarm = self._finding(
                self._kind(name, out, given, inputs), name, inputs, out)
            if any(isinstance(x, Tensor) and x.numel() == 0 for x in given):
                origin = alarm = origin._replace(is_empty=True)
            is_alarming = self._is_alarming(origin)
        else:
            first = _culprit(name, out, given, tainted)
            origin = self._origin(first, name, inputs, out)
            is_new = (has_nan and not math.isnan(first.low)
                      and origin.kind is not Kind.UNINITIALISED)
            is_alarming = origin.kind is not Kind.SCALED and (
                is_new or not self._harm and has_nan and not is_in_place
                and self._is_used(name, given))
            if is_alarming:
                kind = Kind.NAN_FROM_INFINITY if is_new else origin.kind
                alarm = self._finding(kind, name, inputs, out, origin)

        if self._harm is None:
            if is_alarming:
                self._stop(alarm)
            # A loss is not masked afterwards.
            if (origin.kind is Kind.POLE and out.dim() == 0
                    and not in_backward() and name in ('sum', 'mean')
                    and self._is_used(name, given)):
                self._stop(origin)
        elif is_alarming and origin.kind is not Kind.OVERFLOW:
            origin = alarm
        self._origins[out.untyped_storage()] = origin
        if 'batch_norm' in name:  # It writes its statistics undeclared.
            for x in filter(None, map(range_of, given)):
                if not x.is_finite:
                    self._origins.setdefault(storage_of(x.tensor), origin)

    def _kind(self, name: str, out: Tensor, given: list[Any],
              inputs: list[Range]) -> Kind:
        if any(isinstance(x, float) and not math.isfinite(x) for x in given):
            return Kind.DELIBERATE
        if out.isnan().any():
            # In half precision, a product may overflow both ways within.
            is_probe = self._is_scaled and in_backward() and name in _PRODUCTS
            return Kind.SCALED if is_probe else Kind.NAN
        is_mask = name == 'add' and any(
            x.low == torch.finfo(x.tensor.dtype).min for x in inputs)
        if name in _EXTREMES or is_mask:
            return Kind.DELIBERATE
        if name in _POLES and any(
                bool((floats_of(x.tensor) == 0).any())  # type: ignore
                for x in inputs[-1:]):
            return Kind.POLE
        is_scaling = self._is_scaled and (in_backward() or 'scaler'
                                          in self.place().landmarks)
        return Kind.SCALED if is_scaling else Kind.OVERFLOW

    def _is_alarming(self, finding: Finding) -> bool:
        if finding.kind is Kind.SCALED:
            self._scaled_overflows.add(runtime.backward_pass())
            if len(self._scaled_overflows) > _SCALER_TRIES:
                self._stop(finding)
        return finding.kind in (Kind.NAN, Kind.OVERFLOW)

    def _is_junk(self, x: Range) -> bool:
        origin = self._origins.get(storage_of(x.tensor))
        return (origin is not None and origin.kind is Kind.UNINITIALISED
                and max(-x.low, x.high) > 6e4)

    def _origin(self, x: Range, name: str, inputs: list[Range],
                out: Tensor) -> Finding:
        return self._origins.get(storage_of(x.tensor)) or self._finding(
            Kind.DATA, name, inputs, out)

    def _is_used(self, name: str, given: list[Any]) -> bool:
        """Whether the values now meet the model, and so can do harm."""
        if name in _PRODUCTS and self.place().modules:
            return True
        return any(getattr(x, 'requires_grad', False) for x in given)

    def _check_step(self, optimizer: Any, *args: Any) -> None:
        self._scaled_overflows.clear()
        for group in optimizer.param_groups:
            for parameter in group['params']:
                if (grad := floats_of(parameter.grad)) is None:
                    continue
                origin = self._origins.get(grad.untyped_storage())
                if (origin is not None and origin.kind is not Kind.SCALED
                        and not is_finite(grad)):
                    self._stop(origin)

    def _finding(self, kind: Kind, name: str, inputs: list[Range], out: Tensor,
                 source: Finding | None = None) -> Finding:
        place = self.place()
        # The path takes a search, and these two kinds are everyday.
        is_everyday = kind in (Kind.UNINITIALISED, Kind.DELIBERATE)
        module = '' if is_everyday and source is None else place.module
        if source is not None and source.kind is Kind.DATA:
            source = source._replace(operation='data first used')
        return Finding(kind, name, module, place, self.step,
                       list(map(str, inputs[:4])), out.dtype, source)

    def _stop(self, finding: Finding) -> None:
        self.finding = self.finding or finding
        raise NonFiniteError(finding)


def _culprit(name: str, out: Tensor, given: list[Any],
             tainted: list[Range]) -> Range:
    """The input whose values have come through."""
    def has_come_through(x: Range) -> bool:
        if name != 'where' or len(tainted) == 1:
            return True
        chosen = given[0] if x.tensor is given[1] else ~given[0]
        return bool((chosen & ~out.isfinite()).any())

    return max(tainted, key=lambda x: (has_come_through(x), math.isnan(x.low)))
