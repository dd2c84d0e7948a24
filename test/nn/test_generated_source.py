import copy
import inspect
import linecache
import tempfile

import torch

from torch_geometric.nn import MessagePassing, Sequential


def test_generated_code_is_in_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))

    class Unseen(MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

    conv = Unseen()
    copy.deepcopy(Sequential('unseen', [(torch.nn.ReLU(), 'unseen -> x')]))
    assert not list(tmp_path.iterdir())

    linecache.clearcache()
    assert 'self.message(' in inspect.getsource(conv.propagate)
    assert 'Unseen_propagate' in conv.propagate.__module__
