"""One test for each use of PyTorch's private API.

If one fails on a new PyTorch, repair the function of `_torch` that it names.
"""
import ctypes
import functools
import pickle
import sys
import threading

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import checkpoint

from torch_geometric import Index
from torch_geometric import _torch as runtime
from torch_geometric._torch import amp, watch


def in_forward_mode(function, x):
    with forward_ad.dual_level():
        function(x)


def in_fake_mode(function, x):
    with FakeTensorMode(allow_non_fake_inputs=True):
        function(x)


def checkpointed(function, x):
    contexts = functools.partial(
        checkpoint.create_selective_checkpoint_contexts, [])
    checkpoint.checkpoint(function, x, use_reentrant=False,
                          context_fn=contexts)


def in_batched_backward(function, x):
    out = x.requires_grad_() * 2
    out.register_hook(function)
    torch.autograd.grad(out, x, torch.eye(2), is_grads_batched=True)


class Call(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize('run, words', [
    (lambda f, x: torch.func.vmap(f)(x), 'torch.func'),
    (in_forward_mode, 'forward-mode'),
    (in_batched_backward, 'torch.func'),
    (in_fake_mode, 'traced'),
    (lambda f, x: make_fx(f)(x), 'traced'),
    (checkpointed, 'selective checkpointing'),
    (lambda f, x: f(x.to('meta')), 'device'),
    (lambda f, x: f(x.to_sparse()), 'not strided'),
    (lambda f, x: f(x.as_subclass(type('Own', (torch.Tensor, ), {}))),
     'subclass'),
    pytest.param(
        lambda f, x: torch.jit.trace(f, x, check_trace=False), 'traced',
        marks=pytest.mark.skipif(not hasattr(torch.jit, 'trace'),
                                 reason='needs TorchScript')),
])  # yapf: disable
def test_why_not_eager(run, words):
    reasons = []
    run(lambda x: reasons.append(runtime.why_not_eager(x)) or x * 2,
        torch.ones(2))
    assert reasons and words in (reasons[0] or 'eager')


def test_is_eager():
    x = torch.ones(2)
    with torch.device('meta'):  # Any mode takes the longer way.
        assert runtime.is_eager(x, torch.nn.Parameter(x))
    assert runtime.is_eager(Index([0, 1]))
    assert not runtime.is_eager(x, x.to('meta'))


def marks_plain_graphs(x):
    return x + 1 if runtime.why_not_compilable(x) else x - 1


def test_why_not_compilable():
    def compiled(function):
        torch.compiler.reset()
        return torch.compile(function, backend='eager', fullgraph=True)(x)

    x = torch.zeros(1)
    assert compiled(marks_plain_graphs) == -1
    assert compiled(torch.func.vmap(marks_plain_graphs)) == 1
    for strict in [False, True]:
        program = torch.export.export(Call(marks_plain_graphs), (x, ),
                                      strict=strict)
        assert program.module()(x) == 1


@runtime.constant_when_compiled
def count_frames():
    return int(sys._getframe().f_back is not None)


def test_constant_when_compiled():
    add = torch.compile(lambda x: x + count_frames(), backend='eager',
                        fullgraph=True)
    assert add(torch.zeros(1)) == 1


@pytest.mark.parametrize('holds, results, graphs', [
    (runtime.holds_for_all_sizes, [1, 0, 0, 0], 2),
    (runtime.holds_for_these_sizes, [1, 1, 0, 1], 3),
])
def test_conditions_on_sizes(holds, results, graphs):
    torch.compiler.reset()
    made = []
    run = torch.compile(lambda x: x + 1 if holds(x.size(0) < 9) else x * 0,
                        backend=lambda graph, _: made.append(graph) or graph,
                        fullgraph=True)
    assert [run(torch.zeros(n))[0] for n in (3, 4, 50, 5)] == results
    assert len(made) == graphs


@pytest.mark.parametrize('is_later', [False, True])
def test_expected_size(is_later):
    def run(index):
        size = (index.nonzero() if is_later else index).size(0)
        is_known = runtime.holds_for_these_sizes(size != 77)
        return index.new_tensor([runtime.expected_size(size), is_known])

    torch.compiler.reset()
    run = torch.compile(run, backend='eager', dynamic=True, fullgraph=True)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for length in [5, 9]:  # The second takes the graph of the first.
            assert run(torch.arange(length)).tolist() == [5, not is_later]


@pytest.mark.parametrize('is_captured', [False, True])
def test_masks_break_graph(is_captured):
    torch.compiler.reset()
    run = torch.compile(lambda x: x + runtime.masks_break_graph(),
                        backend='eager')
    with torch._dynamo.config.patch(
            capture_dynamic_output_shape_ops=is_captured):
        assert run(torch.zeros(1)) == (not is_captured)


def test_call_outside_graph():
    def mark(x):
        return x + torch.compiler.is_compiling()

    run = torch.compile(lambda x: runtime.call_outside_graph(mark, mark(x)),
                        backend='eager')
    assert run(torch.zeros(1)) == 1


def test_call_uncompiled():
    def mark(x):
        return x + torch.compiler.is_compiling()

    run = torch.compile(lambda x: runtime.call_uncompiled(mark, mark(x)),
                        backend='eager')
    assert run(torch.zeros(1)) == 1


def test_redirected_loader():
    class Loader(runtime.RedirectedLoader):
        other = None

        def _stand_in(self):
            return self.other

    loader = Loader([1, 2], batch_size=None)
    assert list(loader) == [1, 2]
    loader.other = torch.utils.data.DataLoader([3], batch_size=None)
    assert list(loader) == [3]

    class Resumable(torch.utils.data.DataLoader):
        def _get_iterator(self):
            return iter(self.dataset[1:])

    class Both(Loader, Resumable):
        other = loader

    assert list(Both([1, 2], batch_size=None)) == [2]


def test_as_array_reads_what_a_wrapper_holds():
    assert runtime.as_array(Index([5, 6, 7])).tolist() == [5, 6, 7]


def test_call_without_overrides():
    class Refusing(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *args, **kwargs):
            raise AssertionError

    x = torch.ones(2).as_subclass(Refusing)
    assert runtime.call_without_overrides(torch.sum, x) == 2


def test_standalone():
    base = torch.ones(4, requires_grad=True) * 2
    out = runtime.standalone(base.view(2, 2))
    assert out.data_ptr() == base.data_ptr()
    assert not out.detach_().requires_grad


def test_count_edits():
    x = torch.ones(2)
    before = runtime.count_edits(x)
    assert runtime.count_edits(x.add_(1)) == before + 1


def test_assert_on_device():
    runtime.assert_on_device(torch.tensor(True), 'no reason')
    with pytest.raises(RuntimeError, match='the reason'):
        runtime.assert_on_device(torch.tensor(False), 'the reason')


def test_count_entries_and_stored_values():
    matrix = torch.sparse_coo_tensor([[0, 0], [0, 0]], [1.0, 2.0])
    assert runtime.count_entries(matrix) == 2
    assert runtime.stored_values(matrix).tolist() == [1, 2]


def test_add_to_each():
    outs = runtime.add_to_each([torch.tensor([1]), torch.tensor([2])], [3, 4])
    assert [out.item() for out in outs] == [4, 6]


def test_reduce_with_winners():
    matrix = torch.tensor([[1.0, 2], [0, 0]]).to_sparse_csr()
    x = torch.tensor([[3.0], [4]], requires_grad=True)
    out, winners = runtime.reduce_with_winners(matrix, x, 'amax')
    # An empty row names the entry past the last.
    assert out.tolist() == [[8], [0]] and winners.tolist() == [[1], [2]]


@pytest.mark.parametrize('kind', [
    'forward', 'forward_pre', 'full_backward', 'full_backward_pre'
])  # yapf: disable
def test_has_hooks(kind):
    module = torch.nn.Identity()
    assert not runtime.has_hooks(module)
    getattr(module, f'register_{kind}_hook')(print)
    assert runtime.has_hooks(module)
    assert runtime.has_forward_hooks(module) == (kind == 'forward')


class CountingTracer(torch.fx.Tracer):
    traces = 0

    def trace(self, *args, **kwargs):
        CountingTracer.traces += 1
        return super().trace(*args, **kwargs)


def test_set_tracer():
    model = torch.fx.symbolic_trace(torch.nn.ReLU())
    runtime.set_tracer(model.graph, CountingTracer)
    pickle.loads(pickle.dumps(model))
    assert CountingTracer.traces == 1


def test_store_autocast():
    class Probe(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            amp.store_autocast(ctx, torch.float16, True)
            return x.clone()

        @staticmethod
        @torch.amp.custom_bwd(device_type='cpu')
        def backward(ctx, grad):
            assert amp.stored_autocast(ctx) == (torch.float16, True)
            return grad * (grad @ grad).element_size()

    x = torch.ones(1, 1, requires_grad=True)
    assert torch.autograd.grad(Probe.apply(x), x)[0] == 2


def test_scaler_steps():
    class Scaler(amp.ScalerSteps):
        def _scales_on_host(self, device_type):
            return True

        def _unscale_on_host(self, optimizer, inv_scale, found_inf, allow):
            weight.grad *= 3 * inv_scale
            return {found_inf.device: found_inf}

    weight = torch.nn.Parameter(torch.zeros(()))
    optimizer, scaler = torch.optim.SGD([weight], lr=1), Scaler('cpu')
    scaler.scale(weight * 2).backward()
    assert scaler._unscale_in_float32(optimizer)
    assert not scaler._unscale_in_float32(optimizer)
    scaler.step(optimizer)
    scaler.update()
    assert weight == -6


class Names(watch.LightDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert isinstance(func, watch.Overload)
        self.names.append(func.overloadpacket.__name__)
        return watch.run_inside(self, func, args, kwargs or {})


def test_run_inside(monkeypatch):
    monkeypatch.setattr(watch, 'NAMESPACE', 'runtime_test')
    sine = torch.library.custom_op('runtime_test::sine', lambda x: x.sin(),
                                   mutates_args=(),
                                   schema='(Tensor x) -> Tensor')
    x = torch.zeros(1)
    assert not runtime.is_watched()
    with Names() as mode:
        assert runtime.is_watched()
        sine(x).cos()
    assert mode.names == ['sine', 'sin', 'cos']


def test_autograd_in_kernel():
    def kernel(x):
        with runtime.autograd_in_kernel():
            leaf = x.detach().requires_grad_()
            return torch.autograd.grad(leaf.view(()).square(), leaf)[0]

    twice = torch.library.custom_op('runtime_test::twice', kernel,
                                    mutates_args=(),
                                    schema='(Tensor x) -> Tensor')
    with torch.no_grad():
        assert twice(torch.tensor([3.0])).item() == 6


@pytest.mark.skipif(sys.platform != 'linux', reason='it may have no OpenMP')
def test_openmp_entry():
    body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    start = ctypes.CFUNCTYPE(None, body, ctypes.c_void_p, ctypes.c_uint,
                             ctypes.c_uint)(runtime.openmp_entry())
    threads = set()
    start(body(lambda _: threads.add(threading.get_ident())), None, 0, 0)
    assert len(threads) == torch.get_num_threads()


def test_light_dispatch_mode():
    assert not hasattr(Names.__torch_dispatch__, '__wrapped__')


def test_written():
    x, y, aten = torch.ones(1), torch.ones(2), torch.ops.aten
    assert watch.written(aten.add.Tensor, (x, y), {}) == []
    assert watch.written(aten.add_.Tensor, (x, y), {})[0] is x
    assert watch.written(aten.add.out, (x, x), {'out': y})[0] is y


def test_nodes_and_passes():
    seen = []
    out = torch.ones((), requires_grad=True).sin()
    node = watch.newest_node()
    out.grad_fn.register_prehook(lambda _: seen.append(
        (watch.running_node(), watch.backward_pass())))
    for _ in range(2):
        out.backward(retain_graph=True)
    assert [running for running, _ in seen] == [node, node]
    assert len({None, seen[0][1], seen[1][1]}) == 3
    assert watch.running_node() is watch.backward_pass() is None


def test_module_call():
    def callers(x):
        frame = sys._getframe()
        while frame.f_code is not watch.MODULE_CALL:
            frame = frame.f_back
        return frame.f_locals['self']

    module = Call(callers)
    assert module(None) is module


def test_compiler_disabled():
    compiled = torch.compile(lambda x: x + torch.compiler.is_compiling(),
                             backend='eager')
    with watch.compiler_disabled():
        assert compiled(torch.zeros(())) == 0


def test_counted_view():
    x, keys = torch.zeros(3), torch._C.DispatchKey
    with torch._C._SetExcludeDispatchKeyGuard(keys.ADInplaceOrView, True):
        view = runtime.counted_view(x, x[1::2])
    view.add_(1)
    assert runtime.count_edits(x) == 1 and x.tolist() == [0, 1, 0]


def test_a_compiler_that_has_changed_gets_a_plain_graph(monkeypatch):
    monkeypatch.setattr(runtime.compile, '_traced_graph', lambda: None)
    torch.compiler.reset()
    try:
        with pytest.warns(UserWarning, match="has no 'export'"):
            run = torch.compile(marks_plain_graphs, backend='eager')
            assert run(torch.zeros(1)) == 1
    finally:
        runtime.private.missing.clear()


def test_global_hooks_count_unless_they_only_observe():
    hook = functools.partial(print)
    with torch.nn.modules.module.register_module_forward_hook(hook):
        assert runtime.has_hooks(torch.nn.Identity())
        hook.is_observer = True
        assert not runtime.has_hooks(torch.nn.Identity())


def test_children():
    shared = torch.nn.ReLU()
    model = torch.nn.Sequential(shared, shared)
    other = runtime.with_own_children(model)
    other.append(shared)
    assert list(runtime.children_by_name(model)) == ['0', '1']
    assert list(runtime.children_by_name(other)) == ['0', '1', '2']


def test_save_own_state():
    module, state = torch.nn.Linear(1, 1), {}
    module.weight = torch.nn.UninitializedParameter()
    runtime.save_own_state(module, state, 'a.', False)
    assert state['a.weight'] is module.weight
    assert not state['a.bias'].requires_grad


@pytest.mark.skipif(not hasattr(torch.export.Dim, 'DYNAMIC'),
                    reason='needs PyTorch 2.6')
def test_as_size():
    class Model(torch.nn.Module):
        def forward(self, count):
            assert runtime.is_exporting()
            return torch.ones(runtime.as_size(count, 1))

    program = torch.export.export(Model(), (torch.tensor(2), ), strict=False)
    assert program.module()(torch.tensor(3)).shape == (3, )
    assert not runtime.is_exporting()
