import pytest
import torch

from torch_geometric.nn import PositionalEncoding, TemporalEncoding

X, STEPS = torch.tensor([[0.5], [3.0]]), torch.arange(4) / 3


@pytest.mark.parametrize('module, formula, wanted', [
    (PositionalEncoding(8), 'b^{i / (d/2 - 1)}',
     torch.cat([(X * 1e-4**STEPS).sin(), (X * 1e-4**STEPS).cos()], dim=1)),
    (TemporalEncoding(4), '(i - 1)/(d - 1)', (X * 2**(-2 * STEPS)).cos()),
])
def test_the_docstring_has_the_formula_of_the_code(module, formula, wanted):
    assert formula in module.__doc__
    torch.testing.assert_close(module(X), wanted)
