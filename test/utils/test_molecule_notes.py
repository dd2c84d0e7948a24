import pytest

from torch_geometric.data import Batch, Data, InMemoryDataset
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_rdmol, from_smiles, to_smiles

Chem = pytest.importorskip('rdkit.Chem')

TEXTS = ['[13CH3][C@H]([2H])[OH:7]', 'CO', 'C[C@H]1CC[C@@H]([18OH])[C@H](N)C1']
EXPECTED = [Chem.CanonSmiles(text) for text in TEXTS]


def graphs():
    return [from_rdmol(Chem.MolFromSmiles(text)) for text in TEXTS]


def strings(graphs):
    return [Chem.CanonSmiles(to_smiles(data)) for data in graphs]


def test_a_batch_keeps_isotopes():
    batch = Batch.from_data_list(graphs())
    assert strings(batch.clone().to_data_list()) == EXPECTED
    assert strings([batch[-1]]) == EXPECTED[-1:]
    assert set(batch[0].to_dict()) == {'x', 'edge_index', 'edge_attr'}


def test_a_batch_as_one_molecule():
    for parts in (graphs(), [from_smiles(text) for text in TEXTS]):
        whole = Batch.from_data_list(parts)
        assert strings([whole]) == [Chem.CanonSmiles('.'.join(TEXTS))]


def test_a_batch_with_other_graphs():
    parts = graphs()
    plain = Data(**parts[1].to_dict())
    batch = Batch.from_data_list([plain, parts[0]])
    assert strings(batch.to_data_list()) == [EXPECTED[1], EXPECTED[0]]


@pytest.mark.parametrize('size', [1, 3])
def test_a_stored_dataset_keeps_isotopes(size, tmp_path):
    path, dataset = str(tmp_path / 'data.pt'), InMemoryDataset()
    dataset.save(graphs()[:size], path)
    dataset.load(path)
    order = list(range(size))[::-1]
    batch, = DataLoader(dataset[order], batch_size=3)
    assert strings(batch.to_data_list()) == EXPECTED[:size][::-1]
    assert strings(dataset) == EXPECTED[:size]
    assert strings(dataset.copy(order)) == EXPECTED[:size][::-1]
