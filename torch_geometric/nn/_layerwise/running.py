r"""Computes each kept step of a plan for all nodes, a batch at a time."""
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.node import map_aggregate

from torch_geometric.nn._layerwise.degrees import WholeGraphGCN, needs_degrees
from torch_geometric.nn._layerwise.inputs import Batch, Graph, rows
from torch_geometric.nn._layerwise.plan import NO_NODES, Step
from torch_geometric.nn.conv import MessagePassing

# Gives the room for a step's values, from their shape and dtype.
Allocate = Callable[[Step, tuple[int, ...], torch.dtype], Tensor]


class Run:
    def __init__(self, graph: Graph, batch_size: int, device: Any,
                 allocate: Allocate, on_batch: Callable[[int], Any],
                 is_bipartite: bool) -> None:
        self._graph, self._batch_size, self._place = graph, batch_size, device
        self._allocate, self._on_batch = allocate, on_batch
        self.is_bipartite = is_bipartite
        self._degrees: dict[Any, Tensor] = {}
        self.kept: dict[Step, Any] = {}

    def each(self, steps: list[Step], results: list[Step]) -> Iterator[Step]:
        r"""Yields each kept step when it is whole, and drops it in time."""
        todo = needed(steps, results)
        for place, step in enumerate(todo):
            if step.needs_all_rows:
                value = step.run(self._all_rows)
                if isinstance(value, Tensor) and step.kind != NO_NODES:
                    value = self._allocate(step, value.shape,
                                           value.dtype).copy_(value)
                self.kept[step] = value
                self._on_batch(self._graph.sizes.get(step.kind, 0))
            else:
                self.kept[step] = self._in_batches(step)
            yield step
            read = {*results}.union(*map(_reads, todo[place + 1:]))
            self.kept = {s: v for s, v in self.kept.items() if s in read}

    def _batches(self, kind: Any) -> Iterator[tuple[int, int]]:
        size = self._graph.sizes[kind]
        for start in range(0, size, self._batch_size):
            yield start, min(start + self._batch_size, size)

    def _in_batches(self, step: Step) -> Tensor:
        if not isinstance(step.probe, Tensor):
            raise ValueError(
                f"Layer-wise inference keeps a tensor for each layer, but "
                f"'{step.name}' gives a '{type(step.probe).__name__}'")
        shape = (self._graph.sizes[step.kind], *step.probe.shape[1:])
        out = self._allocate(step, shape, step.probe.dtype)
        for start, stop in self._batches(step.kind):
            out[start:stop] = _Values(self, step.kind, start, stop).make(step)
            self._on_batch(stop - start)
        return out

    def _source(self, step: Step) -> Any:
        return self._graph.whole(step.given) if step.given else self.kept[step]

    def _all_rows(self, step: Step) -> Any:
        if step.given is None and not step.is_kept:
            return step.probe  # It does not depend on the graph.
        value = self._source(step)
        if isinstance(value, np.ndarray):
            value = torch.from_numpy(np.array(value))
        # The step may work in place.
        return map_aggregate(
            value, lambda v: v.to(self._place, copy=True)
            if isinstance(v, Tensor) else v)

    def _degree(self, step: Step, layer: WholeGraphGCN) -> Tensor:
        own: Any = step.function
        key = (*(p for p in step.parents if p.is_of_edges), own.improved,
               own.add_self_loops, own._result_mode)
        if key not in self._degrees:
            degree = torch.empty(self._graph.sizes[step.kind], device='cpu')
            for start, stop in self._batches(step.kind):
                values = _Values(self, step.kind, start, stop)
                found = step.run(values.of_edges_alone, layer.degrees)
                degree[start:stop] = found[:stop - start]
            self._degrees[key] = degree
        return self._degrees[key]


class _Values:
    r"""The steps on one batch: for its seeds, or for all of its nodes."""
    def __init__(self, run: Run, kind: Any, start: int, stop: int) -> None:
        self._run, self._kind, self._span = run, kind, (start, stop)
        self._of_seeds: dict[Step, Any] = {}
        self._of_all: dict[Step, Any] = {}

    @functools.cached_property
    def batch(self) -> Batch:
        return self._run._graph.batch(self._kind, *self._span)

    def make(self, step: Step) -> Any:
        if step.given is not None:
            return self.of_seeds(step)
        if not step.reads_neighbors:
            return step.run(self.of_seeds)
        function = step.function
        if needs_degrees(function):
            layer = WholeGraphGCN(function)
            degree = self._rows(self._run._degree(step, layer),
                                self.batch.nodes[step.kind])
            function = functools.partial(layer, degree)
        elif self._run.is_bipartite and isinstance(function, MessagePassing):
            function = functools.partial(_for_seeds, function, self.batch.size)
        return map_aggregate(
            step.run(self.of_all, function), lambda v: v[:self.batch.size]
            if isinstance(v, Tensor) else v)

    def of_seeds(self, step: Step) -> Any:
        if step.kind == NO_NODES:
            return self.of_all(step)
        if step not in self._of_seeds:
            if step.given is not None or step.is_kept:
                seeds = torch.arange(*self._span, device='cpu')
                value = self._rows(self._run._source(step), seeds)
            else:
                value = self.make(step)
            self._of_seeds[step] = value
        return self._of_seeds[step]

    def of_all(self, step: Step) -> Any:
        if step not in self._of_all:
            if step.kind != NO_NODES:
                value = self._rows(self._run._source(step),
                                   self.batch.nodes[step.kind])
            elif step.given is not None:
                value = self._run._graph.of_edges(step.given, self.batch)
                value = value.to(self._run._place)
            elif step.is_of_edges:
                value = step.run(self.of_all)
            else:
                value = self._run.kept.get(step, step.probe)
            self._of_all[step] = value
        return self._of_all[step]

    def of_edges_alone(self, step: Step) -> Any:
        r"""The numbers of the nodes stand in for their features."""
        if step.is_of_edges:
            return self.of_all(step)
        return self.batch.nodes[step.kind].to(self._run._place)

    def _rows(self, value: Any, index: Tensor) -> Tensor:
        return rows(value, index).to(self._run._place)


def _for_seeds(layer: Any, size: int, x: Any, *args: Any,
               **kwargs: Any) -> Any:
    r"""Spares a layer the rows of the nodes that only send."""
    source, target = x if isinstance(x, tuple) else (x, x)
    return layer((source, target[:size]), *args, **kwargs)


def _reads(step: Step) -> set[Step]:
    r"""The kept steps from which this one is computed."""
    found, seen, todo = set(), set(), list(step.parents)
    while todo:
        if (parent := todo.pop()) not in seen:
            seen.add(parent)
            if parent.is_kept:
                found.add(parent)
            else:
                todo += parent.parents
    return found


def needed(steps: list[Step], results: list[Step]) -> list[Step]:
    wanted = set(results)
    for step in reversed(steps):
        if step in wanted:
            wanted |= _reads(step)
    return [step for step in steps if step in wanted]
