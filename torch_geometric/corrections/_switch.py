r"""The switch, which a module reads when it is built."""
import os
from typing import Any, Literal

Mode = bool | Literal['stock'] | None

VARIABLE = 'PYG_CORRECTED_RESULTS'

# A module's `_result_mode` is a string, which TorchScript can compare, and
# pickles hold it. Only 'stock' selects other formulas. The rest differ in what
# they do about old weights.
_NAMES: dict[Mode, str] = {
    None: 'default',
    False: 'quiet',
    True: 'corrected',
    'stock': 'stock',
}
OLD_WEIGHTS = 'unchosen'  # 'default', once it holds weights of an old release.


def _mode_of_environment() -> Mode:
    modes: dict[str, Mode] = {
        '': None,
        '0': False,
        '1': True,
        'stock': 'stock'
    }
    if (value := os.environ.get(VARIABLE, '')) not in modes:
        raise ValueError(f"Set {VARIABLE} to 1 or 0, or to 'stock' (got "
                         f"'{value}')")
    return modes[value]


_mode = _mode_of_environment()


def get_corrected_results() -> Mode:
    r"""Returns the mode of :class:`set_corrected_results`."""
    return _mode


class set_corrected_results:
    r"""Chooses the behaviour of the modules that are built from now on, as a
    function or as a context manager. The environment variable
    :obj:`PYG_CORRECTED_RESULTS` gives the initial mode.

    .. code-block:: python

        with set_corrected_results('stock'):
            model = GCN(16, 16, num_layers=2, improved=True)
        model.load_state_dict(torch.load('trained_on_stock.pt'))

    Args:
        mode (bool or str, optional): :obj:`"stock"` gives the predictions of
            PyG 2.8.1. All other values give corrected results. With
            :obj:`None`, old weights that show their age get the formula that
            they were trained with, and a warning. :obj:`False` leaves out the
            warning. :obj:`True` keeps the corrected formula for any weights.
    """
    def __init__(self, mode: Mode) -> None:
        global _mode
        if not (mode is None or isinstance(mode, bool) or mode == 'stock'):
            raise TypeError(f"'mode' must be 'stock', True, False or None "
                            f"(got {mode!r})")
        self._previous, _mode = _mode, mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, *args: Any) -> None:
        global _mode
        _mode = self._previous


def _result_mode() -> str:
    r"""The mode of a module that is built now."""
    return _NAMES[_mode]
