"""What can be shown of the Triton kernels without a GPU."""
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

pytest.importorskip('triton')

TESTS = Path(__file__).parents[1]
TYPES = {torch.float32: '*fp32', torch.int32: '*i32', torch.int64: '*i64'}


def in_child(*arguments, **variables):
    result = subprocess.run([sys.executable, '-P', *arguments], text=True,
                            capture_output=True, env=os.environ | variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize('file, chosen', [
    ('nn/conv/test_triton_layers.py', ''),
    ('ops/test_operations.py', 'triton and not opcheck and not second'),
])
def test_in_the_interpreter(file, chosen):
    out = in_child('-m', 'pytest', '-q', '-p', 'no:cacheprovider',
                   TESTS / file, '-k', chosen, TRITON_INTERPRET='1',
                   CUDA_VISIBLE_DEVICES='')
    assert re.search(r'\d+ passed', out) and 'skipped' not in out


@pytest.mark.parametrize('capability', ['80', '90'])  # An A100, and an H100.
def test_each_kernel_compiles_with_no_atomic(capability, tmp_path):
    out = in_child(__file__, capability, TRITON_INTERPRET='0',
                   TRITON_CACHE_DIR=str(tmp_path))
    assert out.strip() == 'compiled 10 kernels'


def launches():
    """Returns each kernel with the arguments that a layer gives it."""
    import triton

    torch.cuda.device_count = lambda: 1
    from torch_geometric import _ops, backend, nn
    from torch_geometric._ops.segment.softmax import softmax_rows
    from torch_geometric._ops.sparse.index import ScatterIndex

    found = []
    triton.JITFunction.run = lambda kernel, *args, **named: found.append(
        (kernel, dict(zip(kernel.arg_names, args, strict=False)) | named))
    backend.kernels = 'triton'
    _ops.require_chosen_backend()
    sys.modules[
        'torch_geometric._ops.backends.triton.launch'].IS_INTERPRETED = True

    x = torch.zeros(3, 24, requires_grad=True)
    edges, attr = torch.randint(3, (2, 300)), torch.ones(300,
                                                         3).requires_grad_()
    options = dict(heads=3, edge_dim=3, dropout=0.5)
    for out in [
            nn.GCNConv(24, 130)(x, edges),
            nn.SimpleConv('max')(x, edges, attr[:, 0]),
            nn.GATConv(24, 8, **options)(x, edges, attr),
            nn.GATv2Conv(24, 8, **options)(x, edges, attr),
            nn.TransformerConv(24, 8, **options)(x, edges, attr),
            softmax_rows(ScatterIndex(edges[0], 3), attr, 1.0),
    ]:
        out.sum().backward()
    return found[1:]  # The first is the probe.


def compile_all(capability):
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    names = set()
    for kernel, given in launches():
        signature, constants = {}, {}
        for name in kernel.arg_names:
            value = given[name]
            if name.isupper() or value is None:
                signature[name], constants[name] = 'constexpr', value
            else:
                signature[name] = TYPES.get(getattr(value, 'dtype', 0), 'i32')
        options = {
            k: v
            for k, v in given.items()
            if k not in (*signature, 'grid', 'warmup')
        }
        built = triton.compile(ASTSource(kernel, signature, constants),
                               GPUTarget('cuda', capability, 32), options)
        assert not re.search(r'\b(atom|red)\.', built.asm['ptx'])
        names.add(kernel.__name__)
    print(f'compiled {len(names)} kernels')


if __name__ == '__main__':
    compile_all(int(sys.argv[1]))
