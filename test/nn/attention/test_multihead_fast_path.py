import pytest
import torch

from torch_geometric.nn import GPSConv, GraphSAGE, aggr
from torch_geometric.nn.aggr.utils import MultiheadAttentionBlock
from torch_geometric.testing import onlyCUDA, withDevice

LAYERS = {
    'set_transformer': lambda: aggr.SetTransformerAggregation(8, 2, heads=2),
    'gmt': lambda: aggr.GraphMultisetTransformer(8, k=3, heads=2),
    'patch': lambda: aggr.PatchTransformerAggregation(8, 8, 2, 8, heads=2),
    'gps': lambda: GPSConv(8, conv=None, heads=2, norm=None),
}


def run(layer, device='cpu'):
    torch.manual_seed(0)
    x = torch.randn(12, 8).to(device)
    index = torch.tensor([0] * 6 + [1] + [3] * 3 + [4] * 2, device=device)
    if isinstance(layer, GPSConv):
        return layer(x, None, index)
    return layer(x, index)


@withDevice
@pytest.mark.parametrize('name', LAYERS)
@pytest.mark.parametrize('mode', [torch.no_grad, torch.inference_mode])
def test_eval_avoids_the_fast_path_and_equals_train(monkeypatch, device, name,
                                                    mode):
    layer = LAYERS[name]().to(device)
    expected = run(layer, device)
    monkeypatch.setattr(torch, '_native_multi_head_attention',
                        lambda *args: pytest.fail('The fast path ran'))
    with mode():
        out = run(layer.eval(), device)
    torch.testing.assert_close(out, expected)


@pytest.mark.parametrize('name', LAYERS)
def test_large_batches_are_split(monkeypatch, name):
    layer = LAYERS[name]()
    expected = run(layer)

    scores = []
    for module in layer.modules():
        if isinstance(module, torch.nn.MultiheadAttention):
            module.register_forward_pre_hook(lambda _, args: scores.append(
                2 * args[0].size(0) * args[0].size(1) * args[1].size(1)))
    monkeypatch.setattr('torch_geometric.nn.attention._multihead.MAX_SCORES',
                        80)
    torch.testing.assert_close(run(layer), expected)
    assert len(scores) > 1 and max(scores) <= 80


def test_block_without_keys_ignores_the_padding():
    block = MultiheadAttentionBlock(4, layer_norm=False)
    torch.nn.init.normal_(block.attn.out_proj.bias)
    x, no_keys = torch.randn(1, 2, 4), torch.zeros(1, 3, dtype=torch.bool)
    hidden = x + block.attn.out_proj.bias
    torch.testing.assert_close(block(x, torch.randn(1, 3, 4), y_mask=no_keys),
                               hidden + block.lin(hidden).relu())


@onlyCUDA
def test_eval_beyond_32_bits_of_scores_on_cuda():
    if torch.cuda.mem_get_info()[0] < 40 * 2**30:
        pytest.skip("Needs 40 GB of free GPU memory")
    pool = aggr.SetTransformerAggregation(50, num_encoder_blocks=2,
                                          num_decoder_blocks=2, heads=2)
    model = GraphSAGE(50, 50, num_layers=2, out_channels=5, aggr=pool)
    # 1,100 nodes x 2 heads x 1,000^2 scores, for the one hub.
    x, leaves = torch.randn(1100, 50), torch.arange(1, 1001)
    edge_index = torch.stack([leaves, torch.zeros_like(leaves)])
    args = x.cuda(), edge_index.cuda()
    with torch.no_grad():
        expected = model.cuda()(*args)
        torch.testing.assert_close(model.eval()(*args), expected)
