"""Stops at the operation that first makes a NaN or overflows."""
import enum
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.weak import WeakIdKeyDictionary

from pyg_stable.watch.cures import likely_cure
from pyg_stable.watch.place import Place
from pyg_stable.watch.runtime import runtime
from pyg_stable.watch.watcher import (
    OVERWRITING,
    UNINITIALISED,
    Overload,
    Watcher,
    in_backward,
    leaves,
    name_of,
    values_of,
    written,
)

# A zero gives these an exact infinity, which programs go on to mask.
_POLES = ('div', 'reciprocal', 'pow', 'rsqrt', 'log', 'log2', 'log10', 'xlogy')
# These give an infinity for an empty or a masked group.
_EXTREMES = ('segment_reduce', '_log_softmax', 'logsumexp')
_PRODUCTS = ('mm', 'addmm', 'bmm', 'convolution', 'native_batch_norm',
             'neighbor_sum', 'edge_dot', 'additive_scores', 'additive_grads',
             'normalized_sum', 'attend', 'attend_grads', 'reduce_messages',
             'reduce_messages_grads', 'typed_sum', 'typed_sum_grads')
_SCALER_TRIES = 24  # By then the default scale has fallen far below one.


class Kind(enum.Enum):
    NAN = 'NaN from finite inputs'
    NAN_FROM_INFINITY = 'NaN from an infinity'
    OVERFLOW = 'Overflow'
    POLE = 'Infinity from a zero'
    DATA = 'A NaN or an infinity came in with the data'
    UNINITIALISED = 'Uninitialised memory is read'
    DELIBERATE = 'A NaN or an infinity that the program made on purpose'
    SCALED = "Overflow that no scale of 'GradScaler' avoids"


class Finding(NamedTuple):
    kind: Kind
    operation: str
    module: str
    place: Place
    step: int
    inputs: list[str]
    dtype: torch.dtype
    source: 'Finding | None' = None  # Of an input that was not finite.

    def __str__(self) -> str:
        side = 'backward' if self.place.backward else 'forward'
        origin = self.source or self
        rows = [
            ('module', self.module),
            ('line', f'{self.place.position}: {self.place.source}'),
            ('step', f'{self.step}, {side}'),
            ('operation', f'{self.operation}, giving {_short(self.dtype)}'),
            *(('input', text) for text in self.inputs),
            ('made by', self.source
             and f'{origin.operation} at {origin.place.position}'),
            ('cure',
             likely_cure(origin.kind.name, origin.operation, origin.dtype,
                         origin.place.backward)),
        ]
        return '\n'.join([f'{self.kind.value}.'] +
                         [f'  {key:<10} {text}' for key, text in rows if text])


class NonFiniteError(FloatingPointError):
    """Holds the `finding` that stopped the program."""
    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.finding = finding


class _Range(NamedTuple):
    tensor: Tensor
    low: float  # Both are NaN if it holds one.
    high: float

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    def __str__(self) -> str:
        values = ('with NaN' if math.isnan(self.low) else
                  f'from {self.low:.4g} to {self.high:.4g}')
        return (f'{_short(self.tensor.dtype)} {list(self.tensor.shape)} '
                f'{values}')


class find_nan(Watcher):
    """Raises `NonFiniteError` at the first operation, forward or backward,
    that turns finite inputs into NaN or overflows.

    Example:
        >>> with pyg_stable.find_nan():
        ...     model(x, edge_index).sum().backward()
    """
    def __init__(self) -> None:
        super().__init__()
        self.finding: Finding | None = None
        self._origins = WeakIdKeyDictionary()  # By storage.
        self._is_scaled = False
        self._scaled_overflows: set[int | None] = set()  # Passes in a row.

    def __enter__(self) -> 'find_nan':
        self._before_step = register_optimizer_step_pre_hook(self._check_step)
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self._before_step.remove()
        super().__exit__(*error)

    @property
    def stopped_the_run(self) -> bool:
        return self.finding is not None

    def __repr__(self) -> str:
        return str(self.finding or 'No operation made a NaN or overflowed.')

    def on_node(self, place: Place) -> None:
        self._is_scaled |= 'scaler' in place.landmarks

    def run(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        if func.is_view and func is not torch.ops.aten.lift_fresh.default:
            return func(*args, **kwargs)

        name, targets = name_of(func), written(func, args, kwargs)
        is_read = name not in OVERWRITING and 'out' not in kwargs
        before = {id(x): _range(x) if is_read else None for x in targets}
        out = self.call(func, args, kwargs)

        results = targets or list(leaves(out))
        for result in results[:1] if 'attention' in name else results:
            if (values := _floats(result)) is None:
                continue
            if name in UNINITIALISED:
                self._origins[values.untyped_storage()] = self._finding(
                    Kind.UNINITIALISED, name, [], values)
            elif not _is_finite(values):
                given = list(leaves([args, list(kwargs.values())]))
                ranges = [
                    before[id(x)] if id(x) in before else _range(x)
                    for x in given
                ]
                self._explain(name, values, given, list(filter(None, ranges)),
                              bool(targets))
            elif self._origins and _is_whole(values):
                self._origins.pop(values.untyped_storage(), None)
        return out

    def _explain(self, name: str, out: Tensor, given: list[Any],
                 inputs: list[_Range], is_in_place: bool) -> None:
        """Alarms, or notes where the non-finite values in `out` came from."""
        has_nan = bool(out.isnan().any())
        tainted = [x for x in inputs if not x.is_finite or self._is_junk(x)]
        if not tainted:
            origin = self._finding(self._kind(name, out, given, inputs), name,
                                   inputs, out)
            self._on_new(origin)
        else:
            first = max(tainted, key=lambda x: math.isnan(x.low))
            origin = self._origin(first, name, inputs, out)
            is_new = has_nan and not math.isnan(first.low)
            if origin.kind is Kind.SCALED:
                pass
            elif is_new and origin.kind is not Kind.UNINITIALISED:
                self._stop(
                    self._finding(Kind.NAN_FROM_INFINITY, name, inputs, out,
                                  origin))
            elif has_nan and not is_in_place and self._is_used(name, given):
                self._stop(
                    self._finding(origin.kind, name, inputs, out, origin))

        # A loss is not masked afterwards.
        if (origin.kind is Kind.POLE and out.dim() == 0 and not in_backward()
                and name in ('sum', 'mean') and self._is_used(name, given)):
            self._stop(origin)
        self._origins[out.untyped_storage()] = origin

    def _kind(self, name: str, out: Tensor, given: list[Any],
              inputs: list[_Range]) -> Kind:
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
                bool((_floats(x.tensor) == 0).any())  # type: ignore
                for x in inputs[-1:]):
            return Kind.POLE
        is_scaling = self._is_scaled and (in_backward() or 'scaler'
                                          in self.place().landmarks)
        return Kind.SCALED if is_scaling else Kind.OVERFLOW

    def _on_new(self, finding: Finding) -> None:
        if finding.kind is Kind.SCALED:
            self._scaled_overflows.add(runtime.backward_pass())
        if (finding.kind in (Kind.NAN, Kind.OVERFLOW)
                or len(self._scaled_overflows) > _SCALER_TRIES):
            self._stop(finding)

    def _is_junk(self, x: _Range) -> bool:
        origin = self._origins.get(_storage(x.tensor))
        return (origin is not None and origin.kind is Kind.UNINITIALISED
                and max(-x.low, x.high) > 6e4)

    def _origin(self, x: _Range, name: str, inputs: list[_Range],
                out: Tensor) -> Finding:
        return self._origins.get(_storage(x.tensor)) or self._finding(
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
                if (grad := _floats(parameter.grad)) is None:
                    continue
                origin = self._origins.get(grad.untyped_storage())
                if (origin is not None and origin.kind is not Kind.SCALED
                        and not _is_finite(grad)):
                    self._stop(origin)

    def _finding(self, kind: Kind, name: str, inputs: list[_Range],
                 out: Tensor, source: Finding | None = None) -> Finding:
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


def _floats(value: Any) -> Tensor | None:
    values = values_of(value)
    if (values is None or not values.is_floating_point()
            or values.element_size() < 2 or values.numel() == 0):
        return None
    return values


def _range(value: Any) -> _Range | None:
    if (values := _floats(value)) is None:
        return None
    low, high = values.aminmax()
    return _Range(value, low.item(), high.item())


def _is_finite(values: Tensor) -> bool:
    # The sum is the cheapest look, and may overflow by itself.
    return math.isfinite(values.sum().item()) or bool(values.isfinite().all())


def _is_whole(values: Tensor) -> bool:
    return values.nbytes >= values.untyped_storage().nbytes()


def _storage(value: Tensor) -> Any:
    values = values_of(value)
    assert values is not None
    return values.untyped_storage()


def _short(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix('torch.')
