import pytest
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


@pytest.mark.parametrize('is_training', [False, True])
@torch.no_grad()
def test_a_message_is_aggregated_once(is_training):
    model, means = build().train(is_training), []
    # A message is the memory of both ends, the raw value and the time.
    model.aggr_module.register_forward_hook(
        lambda _, given, out: means.append(float(out[0, 8])))
    for t, (src, dst, raw) in enumerate([(0, 1, 10.0), (2, 0, 4.0)]):
        model.update_state(torch.tensor([src]), torch.tensor([dst]),
                           torch.tensor([t]), torch.tensor([[raw]]))
    model(torch.arange(3))
    assert means[-2:] == [10.0, 4.0]
