import torch

from torch_geometric.nn.models import tgn


def build():
    return tgn.TGNMemory(3, 1, 4, 2, tgn.IdentityMessage(1, 4, 2),
                         tgn.MeanAggregator())


@torch.no_grad()
def test_modes_and_checkpoints_keep_the_memory():
    model, nodes = build(), torch.arange(3)
    model.update_state(nodes[:1], nodes[1:2], torch.tensor([500]),
                       torch.ones(1, 1))
    model.eval()
    expected = model(nodes)
    assert expected[1].tolist() == [500, 500, 0]
    model.train()
    assert model(nodes)[1].tolist() == [500, 500, 0]

    loaded = build()
    loaded.load_state_dict(model.state_dict())
    torch.testing.assert_close(loaded.eval()(nodes), expected)
