"""The checks of the contract, by name."""
from collections.abc import Callable, Container
from functools import partial

import torch
from torch import Tensor

from pyg_stable.checks.layer import forms, precision
from pyg_stable.checks.layer.graphs import Graphs
from pyg_stable.checks.layer.measure import (
    Cases,
    Violation,
    deterministic,
    fused_on,
    require_close,
    require_finite,
    step,
    without_tf32,
)
from pyg_stable.checks.layer.subject import Pooled, Subject
from pyg_stable.diagnose.audit import audit_determinism
from torch_geometric._ops import Note, installed_backends, listen
from torch_geometric.testing.recorder import OperationRecorder


def _rows_of(graph: int, out: Tensor | Pooled, graphs: Graphs) -> Tensor:
    if isinstance(out, Pooled):
        return out.x[out.batch == graph].sort(dim=0).values
    if out.dim() > 0:
        owners = (graphs.batch, graphs.batch[graphs.edge_index[0]],
                  torch.arange(graphs.num_graphs, device=out.device))
        for owner in owners:
            if len(owner) == len(out):
                return out[owner == graph]
    raise Violation(f'the output has the shape {list(out.shape)}, which is no '
                    f'row for each node, edge or graph')


def _own_graph(subject: Subject) -> Cases:
    def compare(edit: Callable[[Graphs], Graphs]) -> None:
        layer, graphs = subject.build(), edit(subject.graphs.ordinary())
        out = subject.run(layer, graphs)
        for graph in (0, 1):
            alone = graphs.alone(graph)
            require_close(_rows_of(graph, out, graphs),
                          _rows_of(0, subject.run(layer, alone), alone))

    def outlier(graphs: Graphs) -> Graphs:
        scale = torch.where(graphs.batch == 2, 1000, 1).view(-1, 1)
        edges = scale[graphs.edge_index[0], 0]
        return graphs.replace(x=graphs.x * scale,
                              edge_weight=graphs.edge_weight * edges)

    def interleave(graphs: Graphs) -> Graphs:
        nodes = torch.arange(len(graphs.x), device=subject.device)
        return graphs.take_nodes((nodes * 5 % len(nodes)).argsort())

    yield 'in a batch', partial(compare, lambda graphs: graphs)
    yield 'beside an outlier', partial(compare, outlier)
    yield 'unsorted batch', partial(compare, interleave)


def _train_equals_eval(subject: Subject) -> Cases:
    def compare(training: bool, grad: bool) -> None:
        layer, graphs = subject.build(), subject.graphs.ordinary()
        expected = subject.output(layer, graphs)
        for module in layer.train(training).modules():
            # These differ on purpose.
            if (getattr(module, 'track_running_stats', False)
                    or isinstance(module, torch.nn.Dropout)):
                module.eval()
        with torch.set_grad_enabled(grad):
            require_close(subject.output(layer, graphs), expected)

    yield 'train', partial(compare, True, True)
    yield 'train without gradients', partial(compare, True, False)
    yield 'eval without gradients', partial(compare, False, False)


def _odd_graphs(subject: Subject) -> Cases:
    maker, base = subject.graphs, subject.graphs.ordinary()
    edges = torch.arange(base.edge_index.size(1), device=subject.device)
    is_linked = (base.edge_index != 0) & (base.edge_index != len(base.x) - 1)

    def run(graphs: Graphs) -> None:
        require_finite(step(subject, subject.build(), graphs))

    for name, graphs in {
            'no edges': base.take_edges(edges[:0]),
            'one node': maker.ordinary([1]),
            'isolated nodes': base.take_edges(is_linked.all(dim=0)),
            'first graph empty': maker.ordinary([0, 4, 5]),
            'middle graph empty': maker.ordinary([4, 0, 5]),
            'last graph empty': maker.ordinary([4, 5, 0]),
            'repeated edges': base.take_edges(edges.repeat(2)),
    }.items():
        yield name, partial(run, graphs)
    if subject.takes('index'):  # What a graph without edges aggregates.
        yield 'no elements', partial(run, maker.ordinary([0, 0]))


def _gradients(subject: Subject) -> Cases:
    def gradcheck() -> None:
        layer = subject.build().double()
        graphs = subject.graphs.ordinary().map_floats(Tensor.double)
        names = ('x', 'pos', 'edge_weight', 'edge_attr')

        def run(*inputs: Tensor) -> Tensor:
            fields = dict(zip(names, inputs, strict=True))
            out = subject.run(layer, graphs.replace(**fields))
            return out.x if isinstance(out, Pooled) else out

        inputs = tuple(getattr(graphs, n).requires_grad_() for n in names)
        if not torch.autograd.gradcheck(
                run, inputs, fast_mode=True, raise_exception=False,
                check_undefined_grad=False, nondet_tol=1e-10):
            raise Violation('the gradient differs from finite differences')

    if subject.device.type != 'mps':
        yield 'gradcheck', gradcheck


def _repeatable(subject: Subject) -> Cases:
    def seeded() -> None:
        with deterministic():  # This fills uninitialised memory with NaN.
            layers = [subject.build(), subject.build()]
            first, second = ({
                **{f"'{k}'": v for k, v in layer.named_parameters()},
                **step(subject, layer, subject.graphs.ordinary())
            } for layer in layers)  # yapf: disable
        require_finite(first)
        for name, value in first.items():
            if not value.to_dense().equal(second[name].to_dense()):
                raise Violation(f'{name} differs between seeded runs')

    def ordered() -> None:
        layer, graphs = subject.build(), subject.graphs.ordinary()
        with deterministic(), OperationRecorder() as recorder:
            step(subject, layer, graphs)
        if names := {op.name for op in recorder.operations if op.is_unordered}:
            raise Violation(f"{', '.join(sorted(names))} is atomic on a GPU")

    def for_mps() -> None:  # In that release, MPS refuses the most sums.
        layer, graphs = subject.build(), subject.graphs.ordinary()
        with deterministic(), audit_determinism(release='2.13') as audit:
            step(subject, layer, graphs)
        for entry in audit.findings:
            if 'MPS: raises' in entry.problem:
                raise Violation(
                    f'MPS refuses {entry.operation} under the flag')

    yield 'seed', seeded
    yield 'ordered operations', ordered
    if subject.device.type == 'cpu':
        yield 'nothing that MPS refuses', for_mps


def _inputs_untouched(subject: Subject) -> Cases:
    def run(training: bool) -> None:
        layer, graphs = subject.build(), subject.graphs.ordinary()
        with torch.no_grad():
            subject.run(layer.train(training), graphs)
        for name, value in subject.graphs.ordinary().tensors().items():
            if not value.equal(getattr(graphs, name)):
                raise Violation(f"'{name}' was changed in place")

    yield 'train', partial(run, True)
    yield 'eval', partial(run, False)


def _clear_errors(subject: Subject) -> Cases:
    def refused(row: int, is_negative: bool = False) -> None:
        layer, graphs = subject.build(), subject.graphs.ordinary()
        graphs.edge_index[row, 0] = -99 if is_negative else len(graphs.x)
        try:
            subject.run(layer, graphs)
        except Exception as error:
            if 'edge_index' not in str(error):
                raise Violation(f"the error does not name 'edge_index': "
                                f"{error}") from error

    # On a GPU, such an index would end the process.
    if subject.device.type == 'cpu' and (subject.takes('edge_index')
                                         or subject.call is not None):
        yield 'source out of range', partial(refused, 0)
        yield 'target out of range', partial(refused, 1)
        yield 'negative target', partial(refused, 1, True)


CHECKS: dict[str, Callable[[Subject], Cases]] = {
    'precision': precision.cases,
    'own graph': _own_graph,
    'train equals eval': _train_equals_eval,
    'odd graphs': _odd_graphs,
    'any form': forms.cases,
    'gradients': _gradients,
    'repeatable': _repeatable,
    'inputs untouched': _inputs_untouched,
    'clear errors': _clear_errors,
}


def run_check(subject: Subject, check: str) -> dict[str, Exception | None]:
    """Returns the error of each case that is not exempt, or `None`.

    Most graphs here are too small to be fused. So a layer that can fuse runs
    each case again on each back end, with fusion forced on.
    """
    outcomes: dict[str, Exception | None] = {}
    if check in subject.exempt:
        return outcomes
    backends = installed_backends('neighbor_sum') if _fuses(subject) else []
    for kernels in [None, *backends]:
        suffix = f', fused on {kernels}' if kernels else ''
        with fused_on(kernels):
            found = run_cases(check, CHECKS[check](subject), subject.exempt)
        outcomes.update({case + suffix: found[case] for case in found})
    return outcomes


def run_cases(check: str, cases: Cases,
              exempt: Container[str] = ()) -> dict[str, Exception | None]:
    outcomes: dict[str, Exception | None] = {}
    for case, run in () if check in exempt else cases:
        if f'{check}/{case}' not in exempt:
            try:
                with without_tf32():
                    run()
                outcomes[case] = None
            except Exception as error:
                outcomes[case] = error
    return outcomes


def _fuses(subject: Subject) -> bool:
    notes: list[Note] = []
    layer = subject.build()
    fastest = installed_backends('neighbor_sum')[0]
    with fused_on(fastest), listen(notes.append), torch.no_grad():
        subject.run(layer, subject.graphs.ordinary())
    return any(note.taken.startswith('fused') for note in notes)
