"""The checks of the data contract, by name."""
import copy
import itertools
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from pyg_stable.checks.layer.measure import Violation
from pyg_stable.checks.transform.graphs import SHAPES, Shape, tagged
from pyg_stable.checks.transform.tags import (
    contents,
    reordered_edges,
    require_in_step,
    require_same,
)
from torch_geometric import seed_everything
from torch_geometric.data import Batch
from torch_geometric.data.data import BaseData


@dataclass(frozen=True)
class Subject:
    """A transform, or any function from a graph to one or several graphs."""
    transform: Callable[[Any], Any]
    prepare: Callable[[Any], Any] | None = None
    is_typed: bool = False
    exempt: Mapping[str, str] = field(default_factory=dict)

    def graphs(self, *shapes: Shape) -> list[Any]:
        tags = itertools.count(1)
        graphs = [tagged(shape, tags, self.is_typed) for shape in shapes]
        return [*map(self.prepare, graphs)] if self.prepare else graphs

    def run(self, graph: Any) -> list[Any]:
        seed_everything(0)
        out = self.transform(graph)
        results = list(out) if isinstance(out, (tuple, list)) else [out]
        if not all(isinstance(result, BaseData) for result in results):
            raise Violation(f'it returns {type(out).__name__}, not a graph')
        return results

    @cached_property
    def is_random(self) -> bool:
        def next_draws() -> tuple[float, ...]:
            return random.random(), np.random.rand(), float(torch.rand(()))

        self.run(*self.graphs(SHAPES['ordinary']))
        after = next_draws()
        seed_everything(0)
        return after != next_draws()


def _in_step(subject: Subject, shape: Shape) -> None:
    (graph, ), (source, ) = subject.graphs(shape), subject.graphs(shape)
    for out in subject.run(graph):
        require_in_step(source, out)


def _valid(subject: Subject, shape: Shape) -> None:
    for out in subject.run(*subject.graphs(shape)):
        out.validate(check_finite=True)


def _compare(subject: Subject, graph: Any, other: Any, what: str) -> None:
    for got, wanted in zip(subject.run(graph), subject.run(other),
                           strict=True):
        require_same(contents(got, True), contents(wanted, True), what)


def _batch(subject: Subject, shape: Shape) -> None:
    shapes = shape, SHAPES['ordinary'], shape
    graphs = subject.graphs(*shapes)
    for i, out in enumerate(
            subject.run(Batch.from_data_list(subject.graphs(*shapes)))):
        parts = [out[place] for place in (-3, 1, 2)]
        for store in out.node_stores:
            counts = [
                (part if store._key is None else part[store._key]).num_nodes
                for part in parts
            ]
            if store.ptr.diff().tolist() != counts:
                raise Violation("'ptr' does not fit the graphs")
        for part, graph in zip(parts, graphs, strict=True):
            if subject.is_random:
                require_in_step(graph, part)
            else:
                alone = subject.run(graph.clone())[i]
                require_same(contents(part, True), contents(alone, True),
                             'in a batch')


def _int32(subject: Subject, shape: Shape) -> None:
    narrow, = subject.graphs(shape)
    for store in narrow.stores:
        for key in ('edge_index', 'edge_label_index', 'face'):
            if key in store:
                store[key] = store[key].int()
    _compare(subject, narrow, subject.graphs(shape)[0], 'with int32')


def _edge_order(subject: Subject, shape: Shape) -> None:
    # Of edges that merge, the first one counts.
    edges = {frozenset(edge): edge for edge in shape.edges}
    shape = shape._replace(edges=list(edges.values()))
    other, = subject.graphs(shape)
    for store in other.edge_stores:
        if 'edge_index' in store:
            order = list(range(store.edge_index.size(1)))
            store.update(reordered_edges(store, order[1::2] + order[::2]))
    _compare(subject, other, subject.graphs(shape)[0], 'for reordered edges')


def _input_untouched(subject: Subject, shape: Shape) -> None:
    graph, = subject.graphs(shape)
    before = copy.deepcopy(contents(graph))
    subject.run(graph)
    require_same(contents(graph), before, 'in the input afterwards', 0)


CHECKS: dict[str, Callable[[Subject, Shape], None]] = {
    'in step': _in_step,
    'valid': _valid,
    'batch': _batch,
    'int32': _int32,
    'edge order': _edge_order,
    'input untouched': _input_untouched,
}


def applies(subject: Subject, check: str) -> bool:
    return check not in subject.exempt and not (check == 'edge order'
                                                and subject.is_random)


def run_check(subject: Subject, check: str) -> dict[str, Exception | None]:
    """Returns the error of each case that is not exempt, or `None`."""
    outcomes: dict[str, Exception | None] = {}
    for case, shape in SHAPES.items() if applies(subject, check) else ():
        if subject.exempt.keys().isdisjoint([case, f'{check}/{case}']):
            try:
                CHECKS[check](subject, shape)
                outcomes[case] = None
            except Exception as error:
                outcomes[case] = error
    return outcomes
