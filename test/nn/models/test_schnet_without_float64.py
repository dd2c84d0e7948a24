import sys
from types import SimpleNamespace

import numpy as np
import torch

from torch_geometric.nn import SchNet
from torch_geometric.testing import withDevice


@withDevice
def test_dipole_model_holds_no_float64(monkeypatch, device):
    ase = SimpleNamespace(data=SimpleNamespace(atomic_masses=np.arange(1., 9)))
    monkeypatch.setitem(sys.modules, 'ase', ase)

    def one_bond(pos, batch):
        edge_index = torch.tensor([[0, 1], [1, 0]], device=device)
        return edge_index, (pos[0] - pos[1]).norm().repeat(2)

    model = SchNet(8, 8, 1, interaction_graph=one_bond, dipole=True)
    assert {v.dtype for v in model.state_dict().values()} == {torch.float32}

    z, pos = torch.tensor([1, 6], device=device), torch.eye(2, 3).to(device)
    assert model.to(device)(z, pos).dtype == torch.float32
