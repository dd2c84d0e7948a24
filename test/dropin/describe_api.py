"""Prints the public names, signatures and seeded parameters of this PyG."""
import importlib
import inspect
import json
import pkgutil
import re
import sys
import warnings

import torch

import torch_geometric

MODELS = """
GCN(3, 4, 2, norm='batch_norm'); GraphSAGE(3, 4, 2, aggr='lstm')
GIN(3, 4, 2, norm='pair_norm'); GAT(3, 4, 2, v2=True, edge_dim=2)
GATConv(3, 4, edge_dim=2); TransformerConv(3, 4, beta=True); RGATConv(3, 4, 2)
GPSConv(4, None, attn_type='performer'); GraphUNet(3, 4, 2, 2); SchNet(4, 4, 1)
SAGPooling(3); ASAPooling(3); DMoNPooling(3, 2); SetTransformerAggregation(4)
GraphMultisetTransformer(4, 2); LCMAggregation(3, 4); HeteroBatchNorm(3, 2)
PatchTransformerAggregation(3, 4, 2, 4); models.SGFormer(3, 4, 2)
EquilibriumAggregation(3, 4, [2]); models.Polynormer(3, 4, 2, 1)
"""


def signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [[p.name, p.kind.name,
             re.sub(' at 0x\\w+', '', repr(p.default))] for p in parameters]


def names(module, with_imported):
    for name, value in inspect.getmembers(module):
        home = getattr(value, '__module__', None)
        is_own = home == module.__name__ or hasattr(module, '__path__')
        if name.startswith('_') or inspect.ismodule(value):
            continue
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        if not is_own and not (with_imported and is_code):
            continue
        yield name, signature(value) if callable(value) else []
        if inspect.isclass(value) and home == module.__name__:
            for member in dir(value):
                method = inspect.getattr_static(value, member, None)
                if not member.startswith('_') and inspect.isfunction(method):
                    yield f'{name}.{member}', signature(method)


def broken_names(old_api, new_api):
    """The names that are gone, or that an old call no longer fits."""
    def keeps(name, old):
        new = new_api.get(name)
        if name.endswith('.RandomLinkSplit'):  # Its old default leaked links.
            old = [[key, kind, 'None' if key == 'is_undirected' else default]
                   for key, kind, default in old]
        if name.endswith('.to_networkx'):  # Its old default lost edges.
            old = [[key, kind, 'None' if key == 'to_multi' else default]
                   for key, kind, default in old]
        if new and old and old[-1][1] == 'VAR_KEYWORD' and new[-1] == old[-1]:
            old, new = old[:-1], new[:-1]  # New options stand before it.
        return new is not None and new[:len(old)] == old and all(
            'empty' not in default for *_, default in new[len(old):])

    # Without the package, stock has placeholders that only raise.
    placeholder = re.compile(
        r'\.typing\.(Sparse(Tensor|Storage)|torch_sparse)')
    return [
        name for name, old in old_api.items()
        if not keeps(name, old) and not placeholder.search(name)
    ]


def describe(package, with_imported):
    api = {
        f'{package.__name__}.{name}': signature(getattr(package, name))
        for name in package.__all__ if callable(getattr(package, name))
    }
    for found in pkgutil.walk_packages(package.__path__,
                                       f'{package.__name__}.',
                                       lambda name: None):
        try:
            module = importlib.import_module(found.name)
        except Exception:  # It needs an optional package.
            continue
        for name, value in names(module, with_imported):
            api[f'{found.name}.{name}'] = value
    return api


def seeded_states():
    states = {}
    for model in re.split('; |\n', MODELS.strip()):
        torch.manual_seed(0)
        state = eval(model, dict(vars(torch_geometric.nn))).state_dict()
        states[model] = {
            key: [list(value.shape),
                  float(value.double().sum())]
            for key, value in state.items()
            if not key.endswith('corrected_results')
        }
        if model.startswith(('SAGPooling', 'ASAPooling')):
            del states[model]['select.weight']  # Its sign was random.
        states[model].pop('l2', None)  # Stock leaves it uninitialised.
    return states


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    # A function that moved is still reachable if its old module imports it.
    api, reachable = {}, {}
    for name in ['torch_geometric', *sys.argv[2:]]:
        api |= describe(importlib.import_module(name), False)
        reachable |= describe(importlib.import_module(name), True)
    with open(sys.argv[1], 'w') as file:
        json.dump(
            {
                'api': api,
                'reachable': reachable,
                'states': seeded_states(),
                'file': torch_geometric.__file__
            }, file)
