import torch

from torch_geometric.nn.models import Polynormer

EDGES = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]])
BATCH = torch.zeros(4, dtype=torch.long)


def build():
    return Polynormer(3, 4, 2, 1, 2, heads=2, qk_shared=False).eval()


def test_global_layers_take_several_heads():
    model = build()
    model._global = True
    model(torch.randn(4, 3), EDGES, BATCH)[:, 0].sum().backward()
    for attn in model.global_attn:
        assert attn.v.weight.shape == (8, 8)
        assert attn.v.weight.grad[:, 4:].any()  # The second head is read.


def test_weights_as_wide_as_one_head_load():
    model, other, x = build(), build(), torch.randn(4, 3)
    state = model.state_dict()
    for layer in range(2):
        for name in ('h_lins', 'q', 'k', 'v'):
            state[f'global_attn.{layer}.{name}.weight'] = torch.ones(8, 4)
    other.load_state_dict(state)
    assert other(x, EDGES, BATCH).equal(model(x, EDGES, BATCH))
    assert other.global_attn[1].q.weight.equal(torch.full((8, 8), 0.5))
