"""What the search for NaN reports."""
import enum
from typing import NamedTuple

import torch

from pyg_stable.diagnose.cures import likely_cure
from pyg_stable.diagnose.place import Place
from pyg_stable.diagnose.values import short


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
    is_empty: bool = False  # Whether an input had no element.
    reached: str = ''

    def __str__(self) -> str:
        side = 'backward' if self.place.backward else 'forward'
        origin = self.source or self
        rows = [
            ('module', self.module),
            ('line', f'{self.place.position}: {self.place.source}'),
            ('step', f'{self.step}, {side}'),
            ('operation', f'{self.operation}, giving {short(self.dtype)}'),
            *(('input', text) for text in self.inputs),
            ('made by', self.source
             and f'{origin.operation} at {origin.place.position}'),
            ('reached', self.reached),
            ('fix',
             likely_cure(origin.kind.name, origin.operation, origin.dtype,
                         origin.place.backward, origin.is_empty)),
        ]
        return '\n'.join([f'{self.kind.value}.'] +
                         [f'  {key:<10} {text}' for key, text in rows if text])


class NonFiniteError(FloatingPointError):
    """Holds the `finding` that stopped the program."""
    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.finding = finding
