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


def test_a_score_of_the_users_own_is_taken_as_a_probability():
    def constant(*args, **kwargs):
        return torch.tensor([0.8])

    z, edge = torch.ones(2, 2), torch.tensor([[0], [1]])
    models = [
        GAE(torch.nn.Identity(), constant),
        GAE(torch.nn.Identity()),
        GAE(torch.nn.Identity())
    ]
    models[1].decoder.forward = constant
    models[2].decoder.register_forward_hook(constant)
    losses = [model.recon_loss(z, edge, edge) for model in models]

    infomax = DeepGraphInfomax(2, torch.nn.Identity(), None, None)
    infomax.discriminate = constant
    losses.append(infomax.loss(z, z, z[0]))
    expected = -torch.tensor(0.8 * 0.2).log()
    torch.testing.assert_close(losses, [expected] * 4)
