"""An exported layer gives eager's values, on graphs of other sizes."""
import functools

import torch
from torch.export import Dim

from pyg_stable.checks.layer.graphs import Graphs
from pyg_stable.checks.layer.measure import require_close
from pyg_stable.checks.layer.subject import Pooled


class Exportable(torch.nn.Module):
    """Takes plain tensors, and is not told the number of graphs."""
    def __init__(self, subject):
        super().__init__()
        self.subject, self.layer = subject, subject.build()
        subject.run(self.layer, subject.graphs.ordinary())  # Fills caches.
        self.eval()

    def forward(self, x, pos, node_type, batch, edge_index, edge_weight,
                edge_attr, edge_type):
        graphs = Graphs(x, pos, node_type, batch, edge_index, edge_weight,
                        edge_attr, edge_type, None)
        out = self.subject.forward(self.layer, graphs)
        return out.x if isinstance(out, Pooled) else out


def inputs(graphs):
    return {name: x.contiguous() for name, x in graphs.tensors().items()}


def export(model):
    nodes, edges = {0: Dim.DYNAMIC}, {0: Dim.DYNAMIC}
    sizes = [nodes] * 4 + [{1: Dim.DYNAMIC}] + [edges] * 3
    example = inputs(model.subject.graphs.ordinary())
    return torch.export.export(model, tuple(example.values()),
                               dynamic_shapes=sizes, strict=False)


def in_torch(program):
    module = program.module()
    return lambda given: module(*given.values())


def in_onnx_runtime(program):
    import onnxruntime

    file = torch.onnx.export(program, verbose=False).model_proto
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file.SerializeToString(), options)

    def run(given):
        feed = {x.name: given[x.name].numpy() for x in session.get_inputs()}
        return torch.from_numpy(session.run(None, feed)[0])

    return run


def other_graphs(subject):
    """Other numbers of nodes, edges and graphs, and then isolated nodes."""
    yield subject.graphs.ordinary([5, 9, 6, 11])
    graphs = subject.graphs.ordinary([8, 6])
    yield graphs.take_edges((graphs.edge_index % 13 != 0).all(dim=0))


def cases(subject):
    model = functools.cache(lambda: Exportable(subject))
    program = functools.cache(lambda: export(model()))

    def compare(run):
        for graphs in other_graphs(subject):
            given = inputs(graphs)
            require_close(run(given), model()(**given))

    yield 'torch.export', lambda: compare(in_torch(program()))
    yield 'ONNX', lambda: compare(in_onnx_runtime(program()))
