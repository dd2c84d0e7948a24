"""Prints a digest of each result of the native core that it is given."""
import ctypes
import hashlib
import json
import sys
from unittest import mock

import torch


def layers(nn, width):
    attr, kinds = torch.randn(3000, 3), torch.randint(3, (3000, ))
    yield nn.GCNConv(36, width),
    yield nn.SAGEConv(36, width, ['mean', 'max', 'min', 'std']),
    yield nn.GENConv(36, width, 'softmax', norm=None, edge_dim=3), attr
    yield nn.RGCNConv(36, width, 3), kinds
    for kind in nn.GATConv, nn.GATv2Conv, nn.TransformerConv:
        yield kind(36, width, 5),
        yield kind(36, width, 4, edge_dim=3), attr


def results():
    from torch_geometric import backend, nn

    backend.kernels, backend.use_extensions = 'native', False
    backend.use_fused_message_passing = True
    torch.manual_seed(0)
    edge_index = torch.randint(90, (2, 3000))
    for dtype in torch.float32, torch.float64:
        x = torch.randn(90, 36, dtype=dtype, requires_grad=True)
        for width in 8, 32, 75:
            for layer, *rest in layers(nn, width):
                rest = [a.to(dtype) if a.dim() == 2 else a for a in rest]
                out = layer.to(dtype)(x, edge_index, *rest)
                grads = torch.autograd.grad(out.sin().sum(),
                                            [x, *layer.parameters()])
                yield f'{layer} {len(rest)} {dtype}', [out, *grads]
        pos = torch.rand(2000, 3, dtype=dtype)
        yield f'points {dtype}', [nn.knn_graph(pos, 8), nn.fps(pos)]


def digest(tensors):
    return hashlib.md5(b''.join(x.detach().numpy().tobytes()
                                for x in tensors)).hexdigest()


if __name__ == '__main__':
    loaded = []

    def load(path):
        loaded.append(real(sys.argv[1] if sys.argv[1:] else path))
        return loaded[-1]

    real = ctypes.PyDLL
    with mock.patch('ctypes.PyDLL', load):
        print(json.dumps({name: digest(out) for name, out in results()}))
    assert len(loaded) == 1
