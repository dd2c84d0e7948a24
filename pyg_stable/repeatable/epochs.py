"""Tells a script's calls of `sampler.set_epoch` from the loader's own."""
import contextlib
import numbers
from typing import Any


class EpochRequests:
    def __init__(self, sampler: Any) -> None:
        self._sampler, self._calls, self._expected = sampler, 0, 0
        method = getattr(sampler, 'set_epoch', None)
        if method is not None and not isinstance(method, _Recorder):
            with contextlib.suppress(AttributeError, TypeError):  # Slots.
                sampler.set_epoch = _Recorder(sampler)

    def take(self) -> int | None:
        """Returns the epoch that the script has set since the last call."""
        method = getattr(self._sampler, 'set_epoch', None)
        if isinstance(method, _Recorder):
            is_new, self._calls = method.calls > self._calls, method.calls
            return method.epoch if is_new else None
        expected, self._expected = self._expected, _epoch_of(self._sampler)
        is_new = method is not None and self._expected != expected
        return self._expected if is_new else None

    def advance(self, epoch: int) -> None:
        if (method := getattr(self._sampler, 'set_epoch', None)) is not None:
            getattr(method, 'unrecorded', method)(epoch)
            self._expected = _epoch_of(self._sampler)


def _epoch_of(sampler: Any) -> int:
    epoch = getattr(sampler, 'epoch', 0)
    return max(int(epoch), 0) if isinstance(epoch, numbers.Integral) else 0


class _Recorder:
    """Stands in for the method on one sampler, and can be pickled with it."""
    def __init__(self, sampler: Any) -> None:
        self._sampler, self._own = sampler, vars(sampler).get('set_epoch')
        self.epoch = _epoch_of(sampler)
        self.calls = int(self.epoch > 0)  # Before the loader was built.

    def __call__(self, epoch: int, *args: Any, **kwargs: Any) -> Any:
        self.calls, self.epoch = self.calls + 1, int(epoch)
        return self.unrecorded(self.epoch, *args, **kwargs)

    def unrecorded(self, *args: Any, **kwargs: Any) -> Any:
        if self._own is not None:
            return self._own(*args, **kwargs)
        return type(self._sampler).set_epoch(self._sampler, *args, **kwargs)
