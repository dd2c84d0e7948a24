import pytest
import torch

from torch_geometric.nn import GPSConv


@pytest.mark.skipif(not hasattr(torch.export.Dim, 'DYNAMIC'),
                    reason='needs PyTorch 2.6')
def test_exported_attention_keeps_its_options():
    options = dict(add_bias_kv=True, add_zero_attn=True, bias=False)
    conv = GPSConv(4, None, 2, attn_kwargs=options).eval()
    edges, free = torch.zeros(2, 0).long(), {0: torch.export.Dim.DYNAMIC}
    example = torch.randn(5, 4), edges, torch.tensor([0, 0, 0, 1, 1])
    program = torch.export.export(conv, example, strict=False,
                                  dynamic_shapes=(free, None, free)).module()
    for batch in ([0, 0, 0], [0, 1, 2], [0, 2, 2, 2]):
        given = torch.randn(len(batch), 4), edges, torch.tensor(batch)
        torch.testing.assert_close(program(*given), conv(*given))
