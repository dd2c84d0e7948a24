import pytest
import torch

from torch_geometric import corrections
from torch_geometric.data import Data
from torch_geometric.transforms import NormalizeFeatures


def normalized(rows, mode):
    with corrections.set_corrected_results(mode):
        transform = NormalizeFeatures()
    return transform(Data(x=torch.tensor(rows))).x.tolist()


@pytest.mark.parametrize('rows, wanted', [
    ([[0.125, 0.375], [0., 0.]], [[0.25, 0.75], [0, 0]]),
    ([[1, 1], [1, 3]], [[0.5, 0.5], [0.25, 0.75]]),
    ([[-1., 0.], [0., 2.]], [[0, 1], [0.25, 0.75]]),
])
def test_corrected_rows_sum_to_one(rows, wanted):
    assert normalized(rows, None) == wanted


def test_the_features_that_stock_trained_on():
    assert normalized([[1., 1.5]], 'stock') == [[0, 0.5]]
