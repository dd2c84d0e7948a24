r"""The lines of a text file, each with its number for error messages."""
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

# A byte that is not UTF-8 does no harm in a comment, and is no number.
DECODING: dict[str, Any] = {'encoding': 'utf-8-sig', 'errors': 'replace'}
# What a spreadsheet writes for a failed cell is no comment.
_COMMENT = re.compile(r'#(?!N/A|DIV/0!|(?:REF|VALUE|NUM|NULL)!|NAME\?).*')


def read_text(path: Any, opener: Callable[..., Any] = open) -> str:
    with opener(path, 'r', **DECODING) as file:
        text: str = file.read()
    if (place := text.find('\0')) >= 0:
        line = text.count('\n', 0, place) + 1
        raise ValueError(f"{path}, line {line}: this is binary data or "
                         f"UTF-16. Save the file as text in UTF-8")
    return text


@dataclass
class Lines:
    name: Any
    texts: Sequence[str]
    numbers: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], name: Any = 'The text') -> 'Lines':
        return cls(name, texts, np.arange(1, len(texts) + 1))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, part: slice) -> 'Lines':
        return Lines(self.name, self.texts[part], self.numbers[part])

    def saying(self, texts: Sequence[str]) -> 'Lines':
        return Lines(self.name, texts, self.numbers)

    def where(self, keep: Iterable[Any]) -> 'Lines':
        mask = np.fromiter(map(bool, keep), bool, len(self))
        if mask.all():
            return self
        texts = list(compress(self.texts, mask.tolist()))
        return Lines(self.name, texts, self.numbers[mask])

    def without_blanks(self, comments: bool = True) -> 'Lines':
        out = self
        if comments and '#' in ''.join(self.texts):
            out = self.saying(
                [_COMMENT.sub('', t) if '#' in t else t for t in self.texts])
        return out.where(map(str.strip, out.texts))

    def at(self, index: int, problem: str) -> str:
        line = self.numbers[min(index, len(self) - 1)] if len(self) else 1
        return f'{self.name}, line {line}: {problem}'

    def error(self, index: int, problem: str) -> ValueError:
        return ValueError(self.at(index, problem))

    def refuse(self, is_bad: Any, problem: str,
               counts: np.ndarray | None = None) -> None:
        r"""Takes a flag for each line, or :obj:`counts` flags for each."""
        if is_bad.any():
            index = int(is_bad.argmax())
            if counts is not None:
                index = int(counts.cumsum().searchsorted(index, 'right'))
            shown = self.texts[index].strip()[:60]
            raise self.error(index, f'{problem} (got {shown!r})')

    def block(self, start: int, count: int, what: str) -> 'Lines':
        r"""Returns the lines that a header has announced."""
        if len(self) < start + count:
            raise self.error(
                len(self), f"the file ends after {len(self) - start} of the "
                f"{count} {what} that its header announces. Is it cut short?")
        return self[start:start + count]

    def values(
        self, number: type, sep: str | None = None,
        columns: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        r"""Returns all numbers in a row, and how many each line has."""
        counts: list[int] = []

        def fields(text: str) -> list[str]:
            row = text.split(sep)[columns]
            counts.append(len(row))
            return row

        stream = map(number, chain.from_iterable(map(fields, self.texts)))
        try:
            values = np.fromiter(stream, np.int64 if number is int else float)
        except (ValueError, OverflowError):
            index = len(counts) - 1  # The stream has read no further.
            kind = 'whole numbers of 64 bits' if number is int else 'numbers'
            gap = 'spaces' if sep is None else repr(sep)
            raise self.error(
                index, f"expected {kind} with {gap} between them (got "
                f"{self.texts[index].strip()[:60]!r})") from None
        return values, np.array(counts, dtype=np.int64)

    def table(self, dtype: torch.dtype | None = None, sep: str | None = None,
              columns: slice = slice(None)) -> Tensor:
        r"""Returns one row for each line."""
        dtype = dtype or torch.get_default_dtype()
        number = float if dtype.is_floating_point else int
        values, counts = self.values(number, sep, columns)
        if len(self) == 0:
            return torch.empty(0, 0, dtype=dtype)
        self.refuse(
            counts != counts[0],
            f'expected {counts[0]} values, as on line {self.numbers[0]}')
        out = torch.from_numpy(values).to(dtype)
        if number is int and dtype not in (torch.long, torch.bool):
            self.refuse(out.numpy() != values,
                        f'a value does not fit in {dtype}', counts)
        return out.view(len(self), int(counts[0]))
