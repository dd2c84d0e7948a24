"""Records a run, or finds what differs from it in the model and its results.

Operations are found by their values, not by their position, so logging that
runs in only one of the two does no harm. Only the model's outputs and the
optimiser's steps must come in the same order.
"""
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.utils.weak import WeakIdKeyDictionary

from pyg_stable.diagnose import causes
from pyg_stable.diagnose.causes import Source
from pyg_stable.diagnose.digests import (
    Digests,
    DigestSet,
    digest_of,
    other_generators,
    torch_generator,
)
from pyg_stable.diagnose.place import is_outermost
from pyg_stable.diagnose.values import (
    is_whole,
    storage_of,
    tensors_in,
    values_of,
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

_NO_NEW_VALUES = ('set', '_local_scalar_dense')
# These may put a clock beside a result, as a log does, and compute nothing.
_GATHERING = ('cat', 'stack', 'copy', 'index_put')


class Difference(BaseException):
    """Ends the second run, past any handler of the script."""


class Trace(Watcher):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._known = DigestSet(path)
        self._results = Digests(path.with_suffix('.results'))
        self.is_second = self._known.first is not None
        self.difference: str | None = None
        self._num_results = 0
        self._unused = other_generators()
        self._of_model = WeakIdKeyDictionary()  # By storage, as the next.
        self._sources = WeakIdKeyDictionary()
        self._first: Source | None = None
        self._first_draw: Source | None = None
        # A draw may go on as a Python number, where no tensor follows it.
        self._draw: Source | None = None
        self._is_paused = False

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        self._known.flush()
        self._results.flush()
        if self._results.first is None or self.difference:
            return
        if self._num_results < len(self._results.first):
            self.difference = (f'The runs differ: the second one ended early, '
                               f'after {self.count} operations.')
        elif self._first_draw and not self.saw_model:  # It has no others.
            self.difference = self._first_draw.describe('its results')

    @property
    def stopped_the_run(self) -> bool:
        return self.difference is not None

    def __repr__(self) -> str:
        verdict = 'The runs agree, bit for bit.'
        if self._first is not None:
            verdict = (f'The runs agree in the model and its results, bit for '
                       f'bit. Other values differ, first at '
                       f'{self._first.place.position}.')
        return self.difference or self.summary(verdict)

    def run(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        name = name_of(func)
        if self._is_paused or self.difference:
            return func(*args, **kwargs)
        if name in UNINITIALISED:  # Junk would differ between any two runs.
            out = func(*args, **kwargs)
            return out.zero_() if out.layout == torch.strided else out
        if (func.is_view or name in _NO_NEW_VALUES
                or func.namespace == 'profiler'):
            return func(*args, **kwargs)

        is_random = torch.Tag.nondeterministic_seeded in func.tags
        if name == 'random' and self.place().landmarks == {'loader'}:
            return func(*args, **kwargs)  # The workers' seed, used or not.

        targets = written(func, args, kwargs)
        unread = targets if name in OVERWRITING or 'out' in kwargs else []
        given = [
            x for x in leaves([args, list(kwargs.values())])
            if not any(x is target for target in unread)
        ]
        tensors = [x for x in given if values_of(x) is not None]
        of_model = [x for x in tensors if self._is_of_model(x)]
        others = [x for x in given if not any(x is y for y in of_model)]
        # Each of these digests covers the one before it.
        use = digest_of([name, *of_model])
        inputs = digest_of([use, *others])
        state = digest_of([inputs, is_random and torch_generator(kwargs)])
        # One of PyG's counts whole: its kernel may write through a pointer.
        out = func(*args, **kwargs)

        # Further results that are not floats are work space.
        first, *rest = [*leaves(targets or out), None]
        results = [first] + [
            x for x in rest if isinstance(x, Tensor) and x.is_floating_point()
        ]
        whole = digest_of([inputs, *results])
        made = [x for x in leaves(targets or out) if values_of(x) is not None]
        if not self.is_second:
            self._known.add(use, inputs, state, whole,
                            *self._generators().values())
        elif whole in self._known:
            for x in made if self._sources else ():
                if is_whole(x):
                    self._sources.pop(storage_of(x), None)
        else:
            source = self._source(tensors) or self._new_source(
                name, inputs, state, any(x.requires_grad for x in made))
            self._sources.update({storage_of(x): source for x in made})
            if in_backward():
                self._stop(source, 'a gradient')
            if (name not in _GATHERING and use in self._known
                    and any(x.numel() > 1 or type(x) is Parameter
                            or not source.may_be_a_clock for x in of_model)):
                self._stop(source, f"the model or its results, in '{name}'")
        if of_model or in_backward():
            self._of_model.update({storage_of(x): True for x in made})
        return out

    def on_output(self, module: Module, out: Any) -> None:
        if not is_outermost(module):
            return
        self._is_paused = True
        try:
            tensors = list(tensors_in(out))
            # A meter, which may be given a clock, returns single numbers.
            if (any(x.numel() > 1 for x in tensors)
                    or next(module.parameters(), None) is not None):
                self._of_model.update({storage_of(x): True for x in tensors})
                self._add_result(tensors,
                                 f'the output of {type(module).__name__}')
        finally:
            self._is_paused = False

    def on_step(self, optimizer: Any) -> None:
        self._is_paused = True
        try:
            groups = [group['params'] for group in optimizer.param_groups]
            self._add_result(list(tensors_in(groups)), 'the weights')
        finally:
            self._is_paused = False

    def _add_result(self, tensors: list[Tensor], what: str) -> None:
        digest, place = digest_of(tensors), self._num_results
        self._num_results += 1
        if self._results.first is None:
            self._results.add(digest)
        elif self._results.first[place:place + 1].tolist() != [digest]:
            self._stop(
                self._source(tensors) or self._new_source('', 0, 0), what)
        elif self._draw and self._draw.cause != causes.ORDER:
            self._draw = None

    def _is_of_model(self, x: Tensor) -> bool:
        return x.requires_grad or storage_of(x) in self._of_model

    def _source(self, tensors: list[Tensor]) -> Source | None:
        found = [self._sources.get(storage_of(x)) for x in tensors]
        return min(filter(None, found), key=lambda s: s.number, default=None)

    def _new_source(self, name: str, inputs: int, state: int,
                    is_weight: bool = False) -> Source:
        place = self.place()
        if inputs not in self._known:
            cause = causes.of_new_inputs([
                owner for owner, digest in self._generators().items()
                if digest not in self._known
            ])
        elif state in self._known:
            cause = causes.TWO_RESULTS
        else:
            cause = (causes.ORDER
                     if 'sampler' in place.landmarks else causes.TORCH)
        source = Source(self.count, name, place, place.module, self.step,
                        cause)
        self._first = self._first or source
        if not source.may_be_a_clock:
            self._first_draw = self._first_draw or source
            if not is_weight and (not self._draw or cause == causes.ORDER):
                self._draw = source
        return source

    def _generators(self) -> dict[str, int]:
        """The states of those that have been used or seeded."""
        return {
            owner: now % 2**64
            for owner, now, start in zip(["Python's", "NumPy's"],
                                         other_generators(), self._unused,
                                         strict=True) if now != start
        }  # yapf: disable

    def _stop(self, source: Source, reached: str) -> None:
        if self.difference is None:
            if source.may_be_a_clock and self._draw is not None:
                source = self._draw
            self.difference = source.describe(reached)
            raise Difference
