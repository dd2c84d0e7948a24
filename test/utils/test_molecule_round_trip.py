import pytest

from torch_geometric.data import Batch
from torch_geometric.utils import from_rdmol, from_smiles, to_rdmol, to_smiles

Chem = pytest.importorskip('rdkit.Chem')

DOUBLE_BONDS = [
    'O=C1CCCC/C(C)=C/CCCCO1', 'CC(C)=CCC/C(C)=C/CO', 'CC(C)=CCC/C(C)=C\\CO',
    'C/C=C/C=C\\C(/Cl)=C(/F)Br'
]
OTHERS = [
    'C[C@H]1CC[C@@H](O)[C@H](N)C1', 'OC[C@H]1O[C@@H](O)[C@H](O)[C@@H]1O',
    '[13CH3][C@H]([2H])[OH:7]', 'N->[Pt@SP2](<-N)(Cl)Cl', 'c1cc[nH]c1.[Na+]'
]


def spellings(smiles):
    return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 8, 1)


@pytest.mark.parametrize('smiles', DOUBLE_BONDS + OTHERS)
def test_round_trip(smiles):
    for text in spellings(smiles):
        graphs = [
            from_rdmol(Chem.MolFromSmiles(text)),
            from_smiles(text, with_hydrogen=True, kekulize=True),
            Batch.from_data_list([from_smiles(text)])[0],
        ]
        for data in graphs:
            mol = Chem.RemoveHs(to_rdmol(data))
            assert Chem.MolToSmiles(mol) == Chem.CanonSmiles(text)
        assert from_rdmol(to_rdmol(graphs[0])).x.equal(graphs[0].x)


@pytest.mark.parametrize('smiles', DOUBLE_BONDS)
def test_from_the_features_alone(smiles):
    for text in spellings(smiles):
        data = from_smiles(text)
        del data.smiles
        assert Chem.CanonSmiles(to_smiles(data)) == Chem.CanonSmiles(smiles)


def test_an_edited_graph_is_read_as_it_is():
    data = from_smiles('[13CH3]O')
    data.x[0, 0], data.x[0, 4] = 7, 2
    assert to_smiles(data) == 'NO'


def test_a_ring_center_without_its_string():
    data = from_smiles(OTHERS[0])
    del data.smiles
    with pytest.warns(UserWarning, match='stereocenter'):
        to_smiles(data)


def test_kekulize():
    assert to_smiles(from_smiles('c1ccccc1'), kekulize=True) == 'C1=CC=CC=C1'
