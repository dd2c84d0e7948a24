"""The samples of the contracts and of the extensions, on the simulated GPU."""
import dataclasses
import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import layer_counts
import pytest
import torch
from simulation import CUDA, cuda_autocast, default_device, simulated_cuda

from pyg_stable.checks.layer import checks as layer_checks
from pyg_stable.checks.transform import checks as transform_checks
from pyg_stable.checks.transform.graphs import SHAPES

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / 'data_contract'), str(TESTS / 'extensions')]

import extension_calls  # noqa: E402
import loader_samples  # noqa: E402
import metric_samples  # noqa: E402
import test_data_contract  # noqa: E402
import utility_samples  # noqa: E402

LAYERS = layer_counts.SAMPLES
TRANSFORMS = test_data_contract.SAMPLES
# A loader's indices stay on the CPU, as on stock.
LEAVE_THE_DEVICE = {'ToDevice', *loader_samples.SAMPLES}
# These cases test the arithmetic, which is the CPU's here.
ARITHMETIC = 'hub', '70,000 nodes', 'near 300', 'zero rows'

pytestmark = [
    pytest.mark.filterwarnings('ignore::UserWarning'),
    pytest.mark.skipif(torch.cuda.is_available(), reason='there is a GPU'),
]
with_each_default = pytest.mark.parametrize('default', ['cpu', 'cuda'])


@pytest.fixture
def share(pytestconfig):
    """Without `--builds`, the samples take turns at the cases."""
    step = 1 if pytestconfig.getoption('builds') else 5
    return lambda cases, name: cases[zlib.crc32(name.encode()) % step::step]


@pytest.mark.parametrize('name', LAYERS)
def test_layer_contract(name, share):
    subject = dataclasses.replace(LAYERS[name], device=CUDA)
    with cuda_autocast(), simulated_cuda():
        runs = [
            run for check, cases in layer_checks.CHECKS.items()
            if check not in subject.exempt for case, run in cases(subject)
            if not (case in ARITHMETIC or f'{check}/{case}' in subject.exempt)
        ]
        for run in share(runs, name):
            run()


@pytest.mark.parametrize('name', LAYERS)
def test_layer_on_the_default_device(name):
    subject = dataclasses.replace(LAYERS[name], device=CUDA)
    with simulated_cuda():
        graphs = subject.graphs.ordinary()
        with default_device('cuda'), layer_checks.deterministic():
            results = layer_checks.step(subject, subject.build(), graphs)
        assert all(x.is_cuda for x in results.values())


@with_each_default
@pytest.mark.parametrize('name', TRANSFORMS)
def test_transforms_and_loaders(name, default, share):
    def on_device(graph):
        with simulated_cuda(TESTS / 'data_contract'), default_device(default):
            out = subject.transform(graph.clone().to(CUDA))
            results = out if isinstance(out, tuple | list) else [out]
            for result in results:
                assert name in LEAVE_THE_DEVICE or not [
                    key for store in result.stores
                    for key, value in store.items()
                    if isinstance(value, torch.Tensor) and value.is_cpu
                ]  # yapf: disable
            return [result.cpu() for result in results]

    subject = TRANSFORMS[name]
    moved = dataclasses.replace(subject, transform=on_device)
    vars(moved)['is_random'] = subject.is_random
    pairs = [(check, 'ordinary') for check in transform_checks.CHECKS]
    pairs += [('in step', case) for case in SHAPES if case != 'ordinary']
    pairs = [
        (check, case) for check, case in pairs
        if transform_checks.applies(subject, check)
        and subject.exempt.keys().isdisjoint([case, f'{check}/{case}'])
    ]  # yapf: disable
    if default == 'cuda' and name.startswith('RandomNodeLoader'):
        pytest.skip("PyTorch's shuffle then needs a generator of the device")
    others = share(pairs[1:], name) if default == 'cpu' else []
    for check, case in pairs[:1] + others:
        transform_checks.CHECKS[check](moved, SHAPES[case])


@with_each_default
@pytest.mark.parametrize('name', utility_samples.SAMPLES)
def test_utility_contract(name, default):
    edges = [[0, 2, 2, 0, 1, 3, 4, 0], [2, 0, 2, 2, 3, 4, 1, 5]]
    with simulated_cuda(TESTS), default_device(default):
        found, right = utility_samples.SAMPLES[name](utility_samples.Graph(
            7, torch.tensor(edges), torch.arange(1.0, 9),
            torch.tensor([0, 1, 0, 1, 1, 0, 2])))
        assert found == right


@with_each_default
@pytest.mark.parametrize('name', metric_samples.SAMPLES)
def test_metric_contract(name, default):
    def value(device):
        metric = metric_samples.SAMPLES[name][0](3).to(device)
        metric.update(*(x.to(device) for x in given))
        return float(metric.compute())

    given = (torch.tensor([[0, 2, 2], [5, 1, -1], [3, 4, 0]]),
             torch.tensor([[0, 0, 1], [2, 3, 1]]), torch.tensor([1, 3, 0.5]))
    wanted = value('cpu')
    with simulated_cuda(), default_device(default):
        assert value(CUDA) == pytest.approx(wanted)


def assert_same(found, wanted):
    if isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, str):
        assert found == wanted
    else:
        torch.testing.assert_close(found, wanted, check_device=False)


@with_each_default
def test_built_in_extensions(default, share):
    if not hasattr(extension_calls.torch_sparse, 'is_built_in'):
        pytest.skip('the real ones are in use')
    names = list(extension_calls.CALLS)
    for name in names if default == 'cpu' else share(names, default):
        if any(word in name for word in ('cpu', 'cuda', 'device', 'numpy')):
            continue
        wanted = extension_calls.run(name)
        with simulated_cuda(TESTS), default_device(default):
            try:
                assert_same(extension_calls.run(name), wanted)
            except Exception as error:
                raise AssertionError(name) from error


@pytest.fixture(scope='module')
def stock_and_fork():
    stock = subprocess.check_output([sys.executable, layer_counts.__file__],
                                    env=os.environ | {'PYG_STABLE': '0'})
    return json.loads(stock), layer_counts.measure_all()


def compared(results, measure):
    stock, fork = results
    pairs = {
        name: (stock[name][measure], fork[name][measure])
        for name in fork if measure in stock.get(name, ())
    }
    assert len(pairs) > 0.8 * len(fork)
    return pairs.items()


@pytest.mark.needs_stock
@pytest.mark.parametrize('given', ['float32', 'float16'])
def test_autocast_gives_the_dtype_of_stock(stock_and_fork, given):
    assert not {
        name: (stock, fork)
        for name, (stock, fork) in compared(stock_and_fork,
                                            f'dtype_from_{given}')
        if stock != fork
    }  # yapf: disable


@pytest.mark.needs_stock
def test_no_layer_synchronises_more_than_on_stock(stock_and_fork):
    assert not {
        name: fork
        for name, (stock, fork) in compared(stock_and_fork, 'synchronisations')
        if len(fork) > len(stock)
    }  # yapf: disable


def is_one_layer(name):
    """A dense layer's sample first converts the graph, in two more calls."""
    package = type(LAYERS[name].make()).__module__
    return not package.startswith(
        ('torch_geometric.nn.models', 'torch_geometric.nn.dense'))


@pytest.mark.needs_stock
def test_the_flag_costs_one_synchronisation(stock_and_fork):
    assert not {
        name: fork
        for name, (stock, fork) in compared(stock_and_fork,
                                            'synchronisations_under_flag')
        if len(fork) > len(stock) + 1 and is_one_layer(name)
    }  # yapf: disable


@pytest.mark.needs_stock
def test_the_manual_has_these_counts(stock_and_fork, root):
    rows = re.findall(r'^\| `(\w+)`[^|]*\| (\d+) \| (\d+) \| (\d+) \|$',
                      (root / 'docs' / 'gpu.md').read_text(), re.MULTILINE)
    stock, fork = stock_and_fork
    assert rows and rows == [
        (name, str(len(stock[name]['synchronisations'])),
         str(len(fork[name]['synchronisations'])),
         str(len(fork[name]['synchronisations_under_flag'])))
        for name, *_ in rows
    ]  # yapf: disable
