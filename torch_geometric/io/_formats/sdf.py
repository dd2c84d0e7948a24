r"""Parses the first molecule of an SD file or a molfile, in version V2000.

Its fields have fixed widths, so large values touch. A line that does not fit
those widths is split at its spaces.
"""
import re
from collections.abc import Iterator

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

SYMBOLS = """* H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn
Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te
I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au
Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg
Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og""".split()
_NUMBERS = {
    **{
        symbol.upper(): z
        for z, symbol in enumerate(SYMBOLS)
    },
    **dict.fromkeys(['D', 'T'], 1),
}
_ANY_ATOM = re.compile(r'[AQLXM]H?|LP|R[#0-9]*')  # Of a query or a template.


def split_records(text: str, name: str) -> Iterator[Lines]:
    lines, start = Lines.of(text.rstrip().split('\n'), name), 0
    for i, line in enumerate(lines.texts):
        if line.startswith('$$$$'):
            yield lines[start:i]
            start = i + 1
    if start < len(lines):
        yield lines[start:]


def parse_molecule(lines: Lines) -> tuple[Tensor, ...]:
    r"""Returns the atomic numbers, the positions, the bonds in both
    directions, and their types.
    """
    num_atoms, num_bonds = _counts(lines)
    atoms = _spaced(lines.block(4, num_atoms, 'atoms'), _THREE_AXES)
    bonds = _spaced(lines.block(4 + num_atoms, num_bonds, 'bonds'),
                    _TWO_COUNTS)

    kinds = []
    for i, line in enumerate(atoms.texts):
        symbol = ''.join(line.split(None, 4)[3:4])
        if symbol.upper() not in _NUMBERS and not _ANY_ATOM.fullmatch(symbol):
            raise atoms.error(
                i, f"expected three coordinates and an element (got "
                f"{line.strip()[:60]!r})")
        kinds.append(_NUMBERS.get(symbol.upper(), 0))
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
