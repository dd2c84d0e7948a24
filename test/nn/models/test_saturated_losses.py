import pytest
import torch

from torch_geometric.nn import ARGA, GAE, DeepGraphInfomax


@pytest.mark.parametrize('dtype', [torch.float16, torch.float32])
def test_a_confident_mistake_keeps_its_loss_and_its_gradient(dtype):
    z = torch.full((3, 1), 5.0, dtype=dtype, requires_grad=True)
    identity = torch.nn.Identity()
    infomax = DeepGraphInfomax(1, identity, identity, identity).to(dtype)
    torch.nn.init.ones_(infomax.weight)

    edge, non_edge = torch.tensor([[0], [1]]), torch.tensor([[0], [2]])
    for loss, grad in [
        (GAE(identity).recon_loss(z, edge, non_edge), [5, 0, 5]),
        (ARGA(identity, identity).reg_loss(-5 * z[:1]), [5, 0, 0]),
        (infomax.loss(z[:1], z[1:2], z[2]), [0, 5, 5]),
    ]:
        assert loss.item() == pytest.approx(25)
        got, = torch.autograd.grad(loss, z)
        assert got.view(-1).tolist() == pytest.approx(grad, abs=1e-6)
