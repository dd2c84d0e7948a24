r"""Parses the first molecule of an SD file or a molfile, in version V2000.

Its fields have fixed widths, so large values touch. A line that does not fit
those widths is split at its spaces.
"""
import re
import warnings
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from torch_geometric.io._formats.lines import Lines

_TWO_COUNTS = re.compile(2 * r'(  \d| \d\d|\d\d\d)' + r'(?=\s|$)')
_THREE_AXES = re.compile(3 * r'([ \d-]{4}\d\.\d{4})' + r'(?=\s)')
_TOUCHING = {
    _TWO_COUNTS: re.compile(r'\d\d\d\d'),
    _THREE_AXES: re.compile(r'\.\d\d\d\d[\d-]'),
}
_BOND = re.compile(r'\s*\d+\s+\d+\s+\d')


def parse_molecule(text: str, name: str,
                   elements: Mapping[str, int]) -> tuple[Tensor, ...]:
    r"""Returns the atoms' elements and places, and the bonds both ways."""
    lines = Lines.of(text.rstrip().split('\n'), name)
    num_atoms, num_bonds = _counts(lines)
    atoms = _spaced(lines.block(4, num_atoms, 'atoms'), _THREE_AXES)
    bonds = _spaced(lines.block(4 + num_atoms, num_bonds, 'bonds'),
                    _TWO_COUNTS)

    kinds = []
    for i, line in enumerate(atoms.texts):
        symbol = ''.join(line.split(None, 4)[3:4])
        if symbol not in elements:
            raise atoms.error(
                i, f"expected three coordinates, and one of the elements "
                f"{', '.join(elements)} (got {line.strip()[:60]!r}). For "
                f"other elements, use 'utils.from_rdmol'")
        kinds.append(elements[symbol])
    pos = atoms.table(columns=slice(3)).view(num_atoms, 3)

    values, lengths = bonds.values(int, columns=slice(3))
    bonds.refuse(lengths < 3, 'expected two atoms and the type of their bond')
    ends, types = values.reshape(-1, 3)[:, :2].T, values[2::3]
    bonds.refuse(((ends < 1) | (ends > num_atoms)).any(axis=0),
                 f'expected atoms from 1 to {num_atoms}')

    _check_rest(lines[4 + num_atoms + num_bonds:], num_bonds)
    # On arrays this small, NumPy takes a fraction of PyTorch's time.
    ends = np.concatenate([ends, ends[::-1]], axis=1) - 1
    types = np.concatenate([types, types]) - 1
    return (torch.from_numpy(np.array(kinds, dtype=np.int64)), pos,
            torch.from_numpy(ends), torch.from_numpy(types).to(pos.dtype))


def _spaced(lines: Lines, fields: re.Pattern[str]) -> Lines:
    if not _TOUCHING[fields].search('\n'.join(lines.texts)):
        return lines
    return lines.saying([
        ' '.join(found.groups()) + text[found.end():] if
        (found := fields.match(text)) else text for text in lines.texts
    ])


def _counts(lines: Lines) -> list[int]:
    if len(lines) > 3 and 'V3000' in lines.texts[3]:
        raise lines.error(3, "only V2000 is read. Save the file as that")
    words = ''.join(_spaced(lines[3:4], _TWO_COUNTS).texts).split()[:2]
    if len(words) < 2 or not all(w.isdecimal() and len(w) < 19 for w in words):
        raise lines.error(
            3, "expected three lines of header, and then the numbers of atoms "
            "and bonds")
    return [int(word) for word in words]


def _check_rest(rest: Lines, num_bonds: int) -> None:
    if any(map(_BOND.match, _spaced(rest[:1], _TWO_COUNTS).texts)):
        raise rest.error(0, f'the header announces only {num_bonds} bonds')
    for i, text in enumerate(rest.texts[:-1]):
        if text.startswith('$$$$'):
            warnings.warn(
                rest.at(
                    i, "only the first molecule is read. Split the text "
                    "after each '$$$$', and pass the parts to 'parse_sdf'"),
                stacklevel=5)
            return
