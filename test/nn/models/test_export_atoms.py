import pytest
import torch

from torch_geometric.nn import models


@pytest.mark.skipif(not hasattr(torch.export.Dim, 'DYNAMIC'),
                    reason='needs PyTorch 2.6')
@pytest.mark.parametrize('build', [
    lambda: models.GNNFF(4, 4, 1),
    lambda: models.ViSNet(1, 'max_min', False, 1, 1, 4, 4),
])
def test_exported_with_and_without_neighbors(build):
    model, z = build().eval(), torch.tensor([1, 6, 8])
    pos, batch = torch.randn(3, 3), torch.zeros_like(z)
    program = torch.export.export(model, (z, pos, batch), strict=False)
    for given in (pos / 2, 100 * pos):
        torch.testing.assert_close(program.module()(z, given, batch),
                                   model(z, given, batch))
