import io

import pytest
import torch

from torch_geometric.testing import withPackage
from torch_geometric.utils import scatter


@withPackage('onnx', 'onnxruntime')
@pytest.mark.skipif(not hasattr(torch.jit, 'trace'), reason='no TorchScript')
@pytest.mark.parametrize('reduce, sign', [('max', -1), ('min', 1)])
def test_an_extreme_on_the_far_side_of_zero(reduce, sign):
    import onnxruntime

    class Model(torch.nn.Module):
        def forward(self, x, index):
            return scatter(x, index, 0, 3, reduce)

    x, index = sign * torch.tensor([3., 5., 1.]), torch.tensor([0, 0, 2])
    file = io.BytesIO()
    torch.onnx.export(Model(), (x, index), file, dynamo=False,
                      opset_version=18, input_names=['x', 'index'])
    session = onnxruntime.InferenceSession(file.getvalue())
    out, = session.run(None, {'x': x.numpy(), 'index': index.numpy()})
    assert out.tolist() == [3 * sign, 0, sign]
