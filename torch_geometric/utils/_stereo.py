r"""Restores what the features of a molecule do not say.

A chiral tag refers to the order of its atom's bonds, which the sorted edges
do not keep. Neither has a graph a feature for isotopes, atom maps or the
direction of a dative bond. These come from the molecule that it was made of.
"""
import json
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

_VERSION = 1
_PERMUTATION = '_chiralPermutation'  # Of a centre that is not tetrahedral.

# Each atom's element, isotope, map and permutation; each bond's two atoms, and
# the two that its geometry refers to.
Details = tuple[list[tuple[int, int, int, int]], list[tuple[int, ...]]]


def details_of(mol: Any) -> Details:
    atoms = [(atom.GetAtomicNum(), atom.GetIsotope(), atom.GetAtomMapNum(),
              atom.GetUnsignedProp(_PERMUTATION)
              if atom.HasProp(_PERMUTATION) else 0)
             for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))]
    bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(),
              *(bond.GetStereoAtoms() if bond.GetStereo() else ()))
             for bond in mol.GetBonds()]
    return atoms, bonds


def write_note(mol: Any) -> str:
    r"""A string is small, and quick to store for a million molecules."""
    return json.dumps([_VERSION, *details_of(mol)], separators=(',', ':'))


def _read_note(note: str) -> Details:
    version, *details = json.loads(note)
    if version != _VERSION:
        raise ValueError("A newer release wrote the isotopes and the "
                         "stereochemistry of this molecule. Upgrade, or call "
                         "'from_rdmol' again")
    atoms, bonds = details
    return list(map(tuple, atoms)), list(map(tuple, bonds))


def _strings(value: Any) -> list[str] | None:
    r"""A graph has one, and a batch has a list."""
    if not isinstance(value, list):
        return [value] if isinstance(value, str) else None
    parts = [_strings(item) for item in value]
    if None in parts:
        return None
    return [text for part in parts for text in part or ()]


def _joined(molecules: Iterable[Details]) -> Details:
    out: Details = [], []
    for atoms, bonds in molecules:
        out[1].extend(tuple(i + len(out[0]) for i in bond) for bond in bonds)
        out[0].extend(atoms)
    return out


def _candidates(data: Any) -> Iterator[Details]:
    from rdkit import Chem, rdBase

    if notes := _strings(getattr(data, '_molecule', None)):
        yield _joined(map(_read_note, notes))
    if smiles := _strings(getattr(data, 'smiles', None)):
        with rdBase.BlockLogs():
            mols = [x for x in map(Chem.MolFromSmiles, smiles) if x]
        yield _joined(map(details_of, mols))
        yield _joined(map(details_of, map(Chem.AddHs, mols)))


def find_details(data: Any, edges: list[Any]) -> Details | None:
    r"""Returns them unless the atoms or the bonds were edited since."""
    elements, pairs = data.x[:, 0].tolist(), set(map(frozenset, edges))
    for atoms, bonds in _candidates(data):
        if ([atom[0] for atom in atoms] == elements
                and {frozenset(bond[:2])
                     for bond in bonds} == pairs):
            return atoms, bonds
    return None


def bond_order(edges: list[Any], details: Details | None) -> list[int]:
    r"""Returns the places of the edges, in the order of the old bonds."""
    ranks = {
        bond[:2]: i
        for i, bond in enumerate(details[1] if details else ())
    }
    return sorted(range(len(edges)),
                  key=lambda i: ranks.get(edges[i], len(ranks)))


def restore_atoms(mol: Any, details: Details | None) -> None:
    for i, (_, isotope, number,
            permutation) in enumerate(details[0] if details else ()):
        atom = mol.GetAtomWithIdx(i)
        atom.SetIsotope(isotope)
        atom.SetAtomMapNum(number)
        if permutation:
            atom.SetUnsignedProp(_PERMUTATION, permutation)


def restore_stereo(mol: Any, details: Details | None) -> None:
    r"""Takes a sanitized molecule whose bonds have their labels alone."""
    from rdkit import Chem

    if details is None and any(atom.GetChiralTag() and atom.IsInRing()
                               for atom in mol.GetAtoms()):
        warnings.warn(
            "A stereocenter in a ring may be inverted, since the graph does "
            "not tell the order of its bonds. Keep the molecule's string in "
            "'data.smiles'", stacklevel=3)

    labels = {
        bond.GetIdx(): bond.GetStereo()
        for bond in mol.GetBonds() if bond.GetStereo()
    }
    if len(labels) == 0:
        return
    known = {bond[:2]: bond[2:] for bond in (details[1] if details else ())}
    ranked = _with_ranked_neighbors(mol, labels)

    for i, label in labels.items():
        bond = mol.GetBondWithIdx(i)
        ends = (known.get((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
                or tuple(ranked.GetBondWithIdx(i).GetStereoAtoms()))
        if len(ends) == 2:
            bond.SetStereoAtoms(*ends)
        elif label != Chem.BondStereo.STEREOANY:
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    Chem.SetDoubleBondNeighborDirections(mol)


def _with_ranked_neighbors(mol: Any, bonds: Iterable[int]) -> Any:
    r"""E and Z refer to the neighbors of highest rank. RDKit finds these for
    any geometry, so the copy is given an arbitrary one.
    """
    from rdkit import Chem

    mol = Chem.Mol(mol)
    for bond in map(mol.GetBondWithIdx, bonds):
        ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        sides = [[
            other.GetIdx() for other in mol.GetAtomWithIdx(end).GetNeighbors()
            if other.GetIdx() not in ends
        ] for end in ends]
        if all(sides):
            bond.SetStereoAtoms(sides[0][0], sides[1][0])
            bond.SetStereo(Chem.BondStereo.STEREOTRANS)
    Chem.SetDoubleBondNeighborDirections(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return mol
