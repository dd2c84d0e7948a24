r"""Inference on a graph that is too large for one forward pass."""
import contextlib
import functools
import io
import math
import os
import os.path as osp
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from torch_geometric._mapped import create_file, map_file
from torch_geometric.data.on_disk_graph import as_mapped_data
from torch_geometric.io._atomic import temporary
from torch_geometric.loader import NodeLoader
from torch_geometric.nn._layerwise.inputs import Graph, find_inputs
from torch_geometric.nn._layerwise.plan import (
    NO_NODES,
    Step,
    is_close,
    make_plan,
    map_steps,
)
from torch_geometric.nn._layerwise.running import Run, needed
from torch_geometric.sampler import NeighborSampler


def layerwise_inference(
    model: torch.nn.Module,
    data: Any,
    batch_size: int = 4096,
    out: str | os.PathLike | None = None,
    device: str | torch.device | None = None,
    embedding_device: str | torch.device = 'cpu',
    progress_bar: bool | None = None,
    inputs: Mapping[str, str | None] | None = None,
) -> Any:
    r"""Returns what the model gives on the whole graph. Each layer is computed
    for all nodes, a batch at a time, before the next one.

    A model whose result would differ is refused with a :class:`ValueError`.

    .. code-block:: python

        logits = layerwise_inference(model.eval(), graph, out='logits.npy')

    Args:
        model (torch.nn.Module): A model that :obj:`torch.fx` can trace, such
            as :class:`~torch_geometric.nn.GraphSAGE` or the result of
            :meth:`~torch_geometric.nn.to_hetero`.
        data (Data or HeteroData or OnDiskGraph or NeighborLoader): The graph.
            A loader gives its graph and its :obj:`batch_size`. All nodes and
            all neighbors are used, whatever it would sample.
        batch_size (int, optional): The number of nodes in a batch.
            (default: :obj:`4096`)
        out (str, optional): A :obj:`.npy` file for the result, or a folder for
            one such file for each node type. The layers' results are then
            memory-mapped files too, beside it. (default: :obj:`None`)
        device (torch.device, optional): The device to compute on. By default,
            that of the model. (default: :obj:`None`)
        embedding_device (torch.device, optional): Where the results are kept
            without :obj:`out`. (default: :obj:`"cpu"`)
        progress_bar (bool, optional): Whether to show the progress. By
            default, only on a terminal. (default: :obj:`None`)
        inputs (Dict[str, str], optional): The attribute to pass for an
            argument of the model, or :obj:`None` to leave it out. By default,
            each argument that is needed gets the attribute of its name, and so
            do :obj:`edge_weight` and :obj:`edge_attr`. (default: :obj:`None`)
    """
    if model.training:
        raise ValueError("Call 'model.eval()' before layer-wise inference")
    if isinstance(data, NodeLoader):
        graph, batch_size = _graph_of(data), data.batch_size or batch_size
    else:
        graph = Graph(as_mapped_data(data), _sampler(data))
    if batch_size < 1:
        raise ValueError(f"'batch_size' must be positive (got {batch_size})")
    if device is None:
        device = next(model.parameters(), torch.empty(0)).device

    with contextlib.ExitStack() as stack:
        # Tensors count their edits only outside of inference mode.
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.no_grad())
        steps, result, is_bipartite = _checked_plan(model, graph, inputs or {},
                                                    device)
        results = _steps_in(result)

        files = _Files(out, result, stack) if out is not None else None
        total = sum(
            graph.sizes.get(step.kind, 0) for step in needed(steps, results))
        bar = stack.enter_context(
            tqdm(total=total, desc='Inference', unit=' nodes',
                 disable=None if progress_bar is None else not progress_bar))
        run = Run(graph, batch_size, device, files or _empty(embedding_device),
                  bar.update, is_bipartite)
        for _ in run.each(steps, results):
            if files is not None:
                files.keep_only(run.kept)
        return _plain(
            map_steps(result,
                      run.kept.get if files is None else files.publish))


def _sampler(data: Any) -> NeighborSampler:
    if isinstance(as_mapped_data(data), (tuple, list)):
        raise TypeError("Layer-wise inference takes a 'Data', a 'HeteroData' "
                        "or an 'OnDiskGraph', and no other stores")
    return NeighborSampler(data, [-1])


def _graph_of(loader: NodeLoader) -> Graph:
    sampler, change = loader.node_sampler, loader.transform
    if change is not None and type(change).__name__ not in ('ToDevice',
                                                            'ToSparseTensor'):
        raise ValueError("Layer-wise inference cannot follow the loader's "
                         "'transform'. Apply it to the graph instead")
    if getattr(sampler, 'is_temporal', False):
        raise ValueError("Layer-wise inference gives each node one result, "
                         "so it cannot sample by time")
    if (type(sampler) is not NeighborSampler or isinstance(loader.data, tuple)
            or sampler.sample_direction != 'forward'):
        sampler = _sampler(loader.data)
    return Graph(loader.data, sampler)


def _checked_plan(model: torch.nn.Module, graph: Graph, names: Mapping,
                  device: Any) -> tuple[list[Step], Any, bool]:
    r"""Compares with the full forward pass on a small graph. Also returns
    whether the layers take a pair of sources and targets.
    """
    inputs = find_inputs(model, graph.data, names)
    data = graph.probe(inputs)
    small = Graph(data, NeighborSampler(data, [-1]))
    values = [small.whole(given).to(device) for given in inputs]
    steps, result = make_plan(model, inputs, values, small.sizes)

    results = _steps_in(result)
    for step in results:
        if step.kind == NO_NODES:
            raise ValueError(
                f"Layer-wise inference gives a row for each node, which "
                f"'{step.name}' does not. Pass the model's encoder alone")
        step.is_kept = True

    def first_wrong(is_bipartite: bool) -> Step | None:
        run = Run(small, 8, device, _empty(device), int, is_bipartite)
        return next((step for step in run.each(steps, results)
                     if not is_close(step.probe, run.kept[step])), None)

    with contextlib.suppress(Exception):  # Each refuses a pair in its own way.
        if first_wrong(True) is None:
            return steps, result, True
    if (wrong := first_wrong(False)) is not None:
        raise ValueError(
            f"Layer-wise inference would not equal the full forward pass, "
            f"since {_layers(wrong)} reads more than each node and its direct "
            f"neighbors, or is random. Use a 'NeighborLoader' with all hops, "
            f"or the whole graph")
    return steps, result, False


def _layers(step: Step) -> str:
    todo = [step]
    while todo and not todo[0].reads_neighbors:
        todo += [p for p in todo.pop(0).parents if not p.is_kept]
    return f"'{(todo or [step])[0].name.removeprefix('model.')}'"


def _steps_in(result: Any) -> list[Step]:
    found: list[Step] = []
    map_steps(result, found.append)
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, dict):  # A trace holds containers of its own.
        return {key: _plain(item) for key, item in value.items()}
    return list(value) if isinstance(value, list) else value


def _empty(device: Any) -> Callable:
    make = functools.partial(torch.empty, device=device)
    return lambda _, shape, dtype: make(shape, dtype=dtype)


class _Files:
    r"""Holds each step in a file, and gives the results their names last."""
    def __init__(self, out: Any, result: Any,
                 stack: contextlib.ExitStack) -> None:
        out = osp.abspath(osp.expanduser(out))
        if isinstance(result, Step):
            self._targets = {result: out}
        elif isinstance(result, dict):
            self._targets = {
                step: osp.join(out, f"{quote(str(kind), safe=' ')}.npy")
                for kind, step in result.items() if isinstance(step, Step)
            }
        else:
            raise ValueError("'out' takes one tensor or a dictionary of them, "
                             "and the model returns something else")
        if isinstance(result, Step) and osp.isdir(out):
            raise ValueError(f"'out' must name a '.npy' file (got the folder "
                             f"'{out}')")
        self._folder = stack.enter_context(temporary(osp.dirname(out)))
        os.mkdir(self._folder)
        self._files: dict[Step, tuple[str, int, Any]] = {}
        self._count = 0

    def __call__(self, step: Step, shape: tuple[int, ...],
                 dtype: torch.dtype) -> Tensor:
        header = io.BytesIO()
        if step in self._targets:
            dtype = torch.float if dtype == torch.bfloat16 else dtype
            name = torch.empty(0, dtype=dtype, device='cpu').numpy().dtype.str
            np.lib.format.write_array_header_1_0(
                header,
                dict(descr=name, fortran_order=False, shape=tuple(shape)))
        self._count += 1
        path = osp.join(self._folder, str(self._count))
        create_file(path, header.tell() + math.prod(shape) * dtype.itemsize)
        data = map_file(path, is_shared=True)
        data[:header.tell()] = header.getbuffer()
        self._files[step] = path, header.tell(), (dtype, shape)
        return torch.from_numpy(data[header.tell():]).view(dtype).view(shape)

    def keep_only(self, steps: Mapping[Step, Any]) -> None:
        for step in self._files.keys() - steps.keys():
            with contextlib.suppress(PermissionError):  # Windows, if mapped.
                os.unlink(self._files.pop(step)[0])

    def publish(self, step: Step) -> Tensor:
        path, start, (dtype, shape) = self._files[step]
        if osp.exists(path):
            os.makedirs(osp.dirname(self._targets[step]), exist_ok=True)
            os.replace(path, self._targets[step])
        data = map_file(self._targets[step])[start:]
        return torch.from_numpy(data).view(dtype).view(shape)
