import pytest

from torch_geometric.utils import from_smiles
from torch_geometric.utils.smiles import x_map

Chem = pytest.importorskip('rdkit.Chem')


def test_invalid():
    with pytest.warns(UserWarning, match="'c1ccccc'"):
        assert from_smiles('c1ccccc').num_nodes == 0


def test_square_planar():
    data = from_smiles('[NH3][Pt@SP1]([NH3])(Cl)Cl')
    assert (data.num_nodes, data.num_edges) == (5, 8)
    assert x_map['hybridization'][data.x[1, 6]] == 'OTHER'


def test_a_value_without_a_code():
    with pytest.raises(ValueError, match="7 for 'formal_charge'"):
        from_smiles('[Mn+7]')


def test_the_log_of_rdkit_stays_on(capfd):
    from_smiles('C')
    Chem.MolFromSmiles('c1ccccc')
    assert 'unclosed ring' in capfd.readouterr().err
