"""Each public name is under a contract, or has a reason why it is not."""
import importlib
from pathlib import Path

import pytest

import torch_geometric

TESTS = Path(__file__).parents[1]
SOURCE = Path(torch_geometric.__file__).parent

# The modules that hold the samples of a package and of those beneath it.
SAMPLED_IN = {
    'contrib': 'contract/*_samples.py',
    'explain': 'contract/*_samples.py',
    'loader': 'data_contract/loader_samples.py',
    'metrics': 'data_contract/metric_samples.py',
    'nn': 'contract/*_samples.py',
    'sampler': 'data_contract/loader_samples.py',
    'transforms': 'data_contract/transform_samples.py',
    'utils': 'data_contract/utility_samples.py',
}

EXCUSED_PACKAGES = {
    'datasets': 'each needs its download, or draws a graph from numbers alone',
    'distributed': 'it needs several processes that talk to each other',
    'graphgym': 'it runs experiments from a global configuration',
    'io': 'each reads a format of its own, and has tests on such files',
    'llm': 'it needs pretrained language models',
    'nn.conv.cugraph': 'it needs a GPU and cuGraph',
    'nn.conv.utils': 'it writes the cheat sheet of the documentation',
    'profile': 'it measures time and memory',
    'testing': 'it holds the helpers of tests',
    'visualization': 'it draws pictures, or measures a model for them',
}

# By package, the reason for each name that no module of samples lists.
EXCUSED_NAMES = {
    '': {
        'it is a tensor, and has tests of its own':
        'EdgeIndex HashTensor Index',
        'it reads or sets a setting': '''
            debug device experimental_mode get_home_dir is_compiling
            is_debug_enabled is_experimental_mode_enabled is_in_onnx_export
            is_mps_available is_torch_instance is_xpu_available seed_everything
            set_debug set_experimental_mode set_home_dir''',
        'it passes its arguments on to PyTorch': 'compile safe_onnx_export',
        'it is the package': 'torch_geometric',
    },
    'amp': {'it takes no graph': 'GradScaler custom_bwd custom_fwd'},
    'corrections': {
        'it reads or sets a setting':
        'get_corrected_results set_corrected_results',
    },
    'data': {
        'the data contract finds each of its methods':
        'Batch Data HeteroData TemporalData',
        'it is a base class, or names an entry of one': '''
            Dataset EdgeAttr FeatureStore GraphStore InMemoryDataset
            OnDiskDataset TensorAttr''',
        'its batches are compared with those in memory': 'OnDiskGraph Table',
        'it handles files, and no graph': '''
            download_google_url download_url extract_bz2 extract_gz extract_tar
            extract_zip makedirs''',
    },
    'data.lightning': {
        'it builds loaders that have samples':
        'LightningDataset LightningLinkData LightningNodeData',
    },
    'loader': {'it is compared with the whole batch': 'Block to_blocks'},
    'nn': {'it is compared with the forward pass': 'layerwise_inference'},
    'nn.conv.fusion': {
        'it marks a message, and is no layer': 'as_spmm weighted_copy',
    },
}  # yapf: disable


def public_packages():
    for path in sorted(SOURCE.rglob('__init__.py')):
        parts = path.parent.relative_to(SOURCE).parts
        if not any(part.startswith('_') for part in parts):
            yield '.'.join(parts)


def is_within(package, other):
    return f'{package}.'.startswith(f'{other}.')


def public_names(package):
    module = importlib.import_module(f'torch_geometric.{package}'.strip('.'))
    names = set(getattr(module, '__all__', ()))
    if package == 'loader':  # These are documented, but not imported.
        names |= {'IBMBBatchLoader', 'IBMBNodeLoader'}
    return {name for name in names if not name.startswith('_')}


def listed_names(pattern, monkeypatch):
    names = set()
    for path in TESTS.glob(pattern):
        monkeypatch.syspath_prepend(path.parent)
        module = importlib.import_module(path.stem)
        names |= {key.split(' ')[0] for key in getattr(module, 'SAMPLES', ())}
        for key, value in getattr(module, 'UNSAMPLED', {}).items():
            # A reason for a name, or the names that have a reason.
            names |= {key} if key.isidentifier() else set(value.split())
    return names


@pytest.mark.parametrize('package', [
    package for package in public_packages()
    if not any(is_within(package, other) for other in EXCUSED_PACKAGES)
])
def test_each_public_name_has_a_sample_or_a_reason(package, monkeypatch):
    public = public_names(package)
    known = set(' '.join(EXCUSED_NAMES.get(package, {}).values()).split())
    assert known <= public, 'these have a reason, but are not public'
    if pattern := SAMPLED_IN.get(package.split('.')[0]):
        known |= listed_names(pattern, monkeypatch)
    assert sorted(public - known) == []


def test_each_listed_package_exists():
    assert {*SAMPLED_IN, *EXCUSED_PACKAGES, *EXCUSED_NAMES} <= {
        *public_packages()
    }  # yapf: disable
