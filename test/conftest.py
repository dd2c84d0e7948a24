import collections
import contextlib
import importlib.util
import multiprocessing
import os
import re
import sys
from pathlib import Path

import pytest
import torch

import torch_geometric.testing

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))  # Last, so that the built package wins.

if not hasattr(torch_geometric, 'amp'):
    if os.environ.get('PYG_STABLE') != '0':
        pytest.exit("Stock PyG is imported, not the fork. Run 'make test'.")
    # On stock, a regression test is to fail for its fault, not for a helper.
    from pyg_stable.diagnose.runtime import runtime

    sys.modules['torch_geometric._torch.watch'] = runtime
    spec = importlib.util.spec_from_file_location(
        'torch_geometric.testing.recorder',
        ROOT / 'torch_geometric/testing/recorder.py')
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])

# From Python 3.14 on, each worker of a loader would import PyTorch anew.
multiprocessing.set_forkserver_preload(['torch_geometric'])

# The set-up of CI that runs each slow test. The first match counts.
SLOW_TESTS = [
    (r'devices/test_contracts_on_cuda|native/test_compilers', 'stock'),
    (r'test_contract\[(.*any form|PAN)', 'oldest'),  # With `SparseTensor`.
    (r'contract/test_(contract|check_layer)\.py', 'newest'),
    (r'test_library.py::test_(export|explainer)', 'stock'),
    (r'test_export_(atoms|attention)', 'newest'),
    (r'test_library.py::test_module', 'oldest'),
    (r'extensions/test_against_real', 'oldest'),
    (r'docs/|data_contract/test_data_contract', 'oldest'),
    (r'test_cases|test_no_code_from_data', 'stock'),
    (r'test_it_compiles_whole|test_workers_change_no_batch', 'newest'),
    (r'test_opcheck|test_fused_compile|test_script_on_request', 'stock'),
    (r'maintainer/|test_bytecode_versions', 'oldest'),
    (r'storage/test_interruptions', 'oldest'),
    (r'storage/test_whole_job.*killed', 'newest'),
    (r'native/test_sanitizers', 'stock'),
    (r'dropin/test_(against_stock|generated_calls|tampering)', 'stock'),
    (r'dropin/test_scaling_out', 'newest'),
    (r'package/test_(earlier_release|doctor)|stock_stands_beside', 'stock'),
    (r'package/|watch/test_commands(?!.*sound)', 'newest'),
]
# These run only with `--builds`, and in CI.
LONG_TESTS = re.compile(
    r'test_cases|test_contracts_on_cuda|test_interruptions|'
    r'test_library.py::test_(export|module)|test_tampering|'
    r'test_against_stock|test_whole_job.*killed|'
    r'watch/test_commands(?!.*sound)|'
    r'package/test_(install|demo|earlier_release|doctor|extension_choice)|'
    r'dropin/test_(generated_calls|scaling_out)|docs/test_pages|'
    r'test_it_compiles_whole')
# What the quick tier leaves out besides.
NOT_QUICK = re.compile(r'test_cases|test_commands|compil|opcheck|triton|'
                       r'signal|_draws|_odds|spawned|forked|in_script|'
                       r'missing_names|fourth_backend|on_request')


def pytest_addoption(parser):
    parser.addoption('--quick', action='store_true',
                     help='run only the quick tier')
    parser.addoption('--share', choices=['oldest', 'stock', 'newest'],
                     help="leave out the slow tests of CI's other set-ups")
    parser.addoption('--builds', action='store_true',
                     help='also run the tests that are marked "builds"')


def pytest_collection_modifyitems(config, items):
    # Stock scripts at import, and builds no layer on Python 3.15.
    if not hasattr(torch.jit, 'script') or sys.version_info >= (3, 15):
        _skip_marked(items, 'needs_stock',
                     'stock PyG does not run here: use SETUP=stock')

    if config.getoption('quick'):
        items[:] = [
            item for item in items
            if not (_owner(item) or NOT_QUICK.search(item.nodeid))
        ]
    if share := config.getoption('share'):
        items[:] = [item for item in items if _owner(item) in (None, share)]
        if share == 'stock':  # It lies between the two that run all cases.
            items[:] = _every_fourth_case(items)
    elif not config.getoption('builds'):
        for item in items:
            if LONG_TESTS.search(item.nodeid):
                item.add_marker('builds')
        _skip_marked(items, 'builds', 'it takes long: add --builds')


def _every_fourth_case(items):
    counts = collections.Counter()
    for item in items:
        name = item.nodeid.partition('[')[0]
        counts[name] += 1
        if (counts[name] % 4 == 1 or _owner(item)
                or item.get_closest_marker('needs_stock')):
            yield item


def _skip_marked(items, marker, reason):
    for item in items:
        if item.get_closest_marker(marker):
            item.add_marker(pytest.mark.skip(reason=reason))


def _owner(item):
    return next(
        (setup
         for pattern, setup in SLOW_TESTS if re.search(pattern, item.nodeid)),
        None)


@pytest.fixture(autouse=True)
def fresh_state():
    """Each test gets the same seed, and none passes a setting on."""
    torch_geometric.seed_everything(0)
    switches = {
        name: value
        for name, value in vars(torch_geometric.backend).items()
        if name.startswith(('use_', 'kernels'))
    }
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    is_fork = hasattr(torch_geometric, 'corrections')
    with (torch_geometric.corrections.set_corrected_results(None)
          if is_fork else contextlib.nullcontext()):
        yield
    vars(torch_geometric.backend).update(switches)
    torch.use_deterministic_algorithms(False)
    torch.set_grad_enabled(True)
    torch.set_num_threads(threads)
    torch.set_default_dtype(dtype)
    for device in ('cpu', 'cuda'):
        torch.set_autocast_enabled(device, False)


@pytest.fixture(scope='session')
def root():
    return ROOT


@pytest.fixture(scope='session')
def lazy_device():
    backend = pytest.importorskip('torch._lazy.ts_backend')
    backend.init()
    backend.init = lambda: None  # A second call in one process raises.


@pytest.fixture(scope='session')
def real_data():
    folder = Path(os.environ.get('DATA') or ROOT.parent / 'shared' / 'data')
    if not folder.is_dir():
        pytest.skip('needs real datasets: set DATA (see docs/benchmarks.md)')
    return folder.resolve()
