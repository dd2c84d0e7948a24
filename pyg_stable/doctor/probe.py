"""Imports one package and prints what it finds, as JSON.

It runs in a process of its own, since a bad build may crash it.
"""
import importlib
import importlib.util
import json
import os
import sys
import warnings
from importlib import metadata
from typing import Any

from pyg_stable.extensions.finder import VARIABLE, find_real
from pyg_stable.extensions.trial import why_real_fails

# What PyG 2.8.1 calls, and pyg-lib has from 0.6 on.
PYG_LIB_OPERATIONS = ('knn', 'radius', 'fps', 'nearest', 'graclus_cluster',
                      'grid_cluster', 'spline_basis', 'spline_weighting')


def probe(name: str) -> dict[str, Any]:
    found = locate(name)
    is_unknown = 'path' in found and 'error' not in found
    return found | _load(name, found) if is_unknown else found


def locate(name: str) -> dict[str, Any]:
    try:
        spec = importlib.util.find_spec(name)
        found: dict[str, Any] = {}
        if hasattr(spec, 'is_built_in'):
            found['built_in'] = True
            spec = None if os.environ.get(VARIABLE) else find_real(name)
            if spec is not None:
                found['error'] = why_real_fails(name, spec)
        if spec is None or spec.origin is None:
            return found | {'installed': False}
        found |= {'installed': True, 'path': spec.origin}
    except (ImportError, ValueError) as error:
        return {'installed': True, 'error': str(error)}

    found['installer'] = None
    folder = os.path.dirname(os.path.dirname(spec.origin))
    for dist in metadata.distributions(name=name, path=[folder]):
        found['version'] = dist.version
        found['installer'] = (dist.read_text('INSTALLER') or 'pip').strip()
    return found


def _load(name: str, located: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    try:
        module = importlib.import_module(name)
        found['path'] = module.__file__
        found['version'] = str(
            getattr(module, '__version__', None) or located.get('version'))
        if name == 'torch':
            found |= _devices(module)
            found['torchscript'] = hasattr(module.jit, 'script')
        if name == 'torch_geometric' and hasattr(module, '_ops'):
            found['why_no_core'] = module._ops.why_missing('native')
        if name == 'pyg_lib':
            operations = getattr(module, 'ops', None)
            found['lacks'] = [
                op for op in PYG_LIB_OPERATIONS if not hasattr(operations, op)
            ]
    except Exception as error:
        found['error'] = f'{type(error).__name__}: {error}'
    return found


def _devices(torch: Any) -> dict[str, Any]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return {
        'cuda': torch.version.cuda,
        'architectures': torch.cuda.get_arch_list() if count else [],
        'gpus': [{
            'name': torch.cuda.get_device_name(i),
            'capability': torch.cuda.get_device_capability(i),
        } for i in range(count)],
        'mps': torch.backends.mps.is_available(),
    }  # yapf: disable


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    answer = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)  # Packages print too.
    # The first line tells where the package is, should its import crash.
    for step in (locate, probe):
        print(json.dumps(step(sys.argv[1])), file=answer, flush=True)
