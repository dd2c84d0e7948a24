"""`patches/mirrored.txt` names all that the fast paths stand in for."""
import contextlib
import runpy

import torch

import torch_geometric
from pyg_stable.checks.layer.graphs import GraphMaker
from tools.patches.base import load_base
from tools.patches.mirrors import digest, listed
from torch_geometric import _unchanged, backend
from torch_geometric.data import Data, HeteroData, InMemoryDataset
from torch_geometric.loader import DataLoader

TEMPLATES = ['collect', 'edge_updater', 'propagate']


def test_each_function_that_a_proof_follows_is_listed(root):
    _unchanged.PROOFS.clear()
    backend.use_fused_message_passing = True
    samples = runpy.run_path(root / 'test/contract/contract_samples.py')
    for subject in samples['SAMPLES'].values():
        layer = subject.build()
        if isinstance(layer, torch_geometric.nn.MessagePassing):
            graphs = GraphMaker(subject.channels, subject.edge_dim or 1,
                                'cpu').ordinary((5, 5))
            with contextlib.suppress(ImportError):
                (layer(**subject._arguments(layer, graphs))
                 if subject.call is None else subject.call(layer, graphs))
    for name in ['powermean', 'softmax', 'std', 'min', ['sum', 'var']]:
        torch_geometric.nn.SimpleConv(name)(torch.ones(2, 4),
                                            torch.ones(2, 1).long())
    torch_geometric.nn.models.linkx.SparseLinear(1, 4)(torch.zeros(2,
                                                                   1).long())
    type('Own', (torch_geometric.nn.MessagePassing, ),
         {})().propagate(torch.zeros(2, 1).long(), x=torch.ones(1, 4))
    for graph in (Data(x=torch.ones(1)), HeteroData(v={'x': torch.ones(1)})):
        dataset = InMemoryDataset()
        dataset.data, dataset.slices = dataset.collate([graph] * 2)
        list(DataLoader(dataset, batch_size=2))
    for name in ('coalesce', 'sort_edge_index', 'to_undirected',
                 'get_laplacian', 'to_scipy_sparse_matrix'):
        assert _unchanged.calls_originals(getattr(torch_geometric.utils, name))

    base, found = load_base(), {(f'nn/conv/{name}.jinja', '*')
                                for name in TEMPLATES}
    found.add(('nn/conv/message_passing.py', 'MessagePassing.propagate'))
    for proof in _unchanged.PROOFS.values():
        for function in proof.functions:
            path = function.__module__.partition('.')[2].replace('.', '/')
            found.add((f'{path}.py', function.__qualname__))
    assert ('nn/conv/gat_conv.py', 'GATConv.edge_update') in found
    found.add(('utils/_subgraph.py', 'k_hop_subgraph'))
    found -= {(path, name) for path, name, _ in listed(root)}
    missing = [
        f'{path} {name} {known}' for path, name in sorted(found)
        if (known := digest(base, path, name))
    ]
    assert not missing, '\n'.join(['Add these lines:', *missing])
