"""Registers Python functions as operators, which TorchScript can call.

Each is made of other operations, so autograd and the compiler see through it.
"""
import functools
import importlib
from collections.abc import Callable
from typing import Any

import torch

_libraries: dict[str, torch.library.Library] = {}


def define(namespace: str, module: str, *schemas: str) -> None:
    """Each schema names a function of that module in `kernels`."""
    if namespace not in _libraries:
        _libraries[namespace] = torch.library.Library(namespace, 'FRAGMENT')
    for schema in schemas:
        name = schema.partition('(')[0]
        if not hasattr(getattr(torch.ops, namespace), name):
            _libraries[namespace].define(schema)
            _libraries[namespace].impl(name, _lazily(module, name, schema),
                                       'CompositeImplicitAutograd')


def _lazily(module: str, name: str, schema: str) -> Callable:
    # PyTorch leaves out the last arguments where they have their defaults.
    defaults = [x.default_value for x in torch.parse_schema(schema).arguments]

    @functools.cache
    def find() -> Callable:
        kernels = importlib.import_module(f'{__package__}.kernels.{module}')
        return getattr(kernels, name)

    def kernel(*args: Any) -> Any:
        return find()(*args, *defaults[len(args):])

    return kernel


define(
    'pyg_stable',
    'scatter',
    'scatter(Tensor src, Tensor index, int dim, SymInt size, str reduce) '
    '-> Tensor',
    'scatter_extreme(Tensor src, Tensor index, int dim, SymInt size, '
    'str reduce) -> (Tensor, Tensor)',
    'scatter_softmax(Tensor src, Tensor index, int dim, SymInt size) '
    '-> Tensor',
    'spread(Tensor src, Tensor index, int dim) -> Tensor',
    'segment(Tensor src, Tensor ptr, str reduce) -> Tensor',
    'segment_extreme(Tensor src, Tensor ptr, str reduce) -> (Tensor, Tensor)',
    'ptr_to_index(Tensor ptr, SymInt size) -> Tensor',
)
define(
    'pyg_stable',
    'matrix',
    'check_bounds(Tensor index, int size, str name) -> Tensor',
    'from_the_start(Tensor index, int size) -> Tensor',
    'sorting_order(Tensor row, Tensor col, int rows, int cols) -> Tensor?',
    'count(Tensor index, SymInt size) -> Tensor',
    'true_places(Tensor mask) -> Tensor',
    'stable_order(Tensor index, int size) -> Tensor',
    'product(Tensor row, Tensor col, Tensor? value, SymInt size, Tensor x, '
    'str reduce) -> Tensor',
    'product_extreme(Tensor row, Tensor col, Tensor? value, SymInt size, '
    'Tensor x, str reduce) -> (Tensor, Tensor)',
    'sparse_product(Tensor[] ptrs, Tensor[] cols, Tensor? left, '
    'Tensor? right, int num_cols) -> (Tensor, Tensor, Tensor)',
)
define(
    'pyg_stable',
    'geometry',
    'nearest_k(Tensor x, Tensor? y, Tensor? batch_x, Tensor? batch_y, int k, '
    'bool cosine, bool skips_itself) -> Tensor',
    'within(Tensor x, Tensor? y, Tensor? batch_x, Tensor? batch_y, float r, '
    'int limit, bool skips_itself) -> Tensor',
    'nearest_one(Tensor x, Tensor y, Tensor? batch_x, Tensor? batch_y) '
    '-> Tensor',
    'farthest(Tensor x, Tensor? batch, float[] ratios, bool random_start) '
    '-> Tensor',
    'grid(Tensor pos, Tensor size, Tensor? start, Tensor? end) -> Tensor',
    'graclus(Tensor row, Tensor col, Tensor? weight, int size) -> Tensor',
    'spline_basis(Tensor pseudo, Tensor kernel_size, Tensor is_open, '
    'int degree) -> (Tensor, Tensor)',
    'spline_weighting(Tensor x, Tensor weight, Tensor basis, Tensor index) '
    '-> Tensor',
)
define(
    'pyg_stable',
    'sampling',
    'walk(Tensor row, Tensor col, Tensor start, int size, int length, '
    'float p, float q, bool with_edges) -> (Tensor, Tensor)',
    'edge_sample(Tensor start, Tensor rowptr, int count, float factor) '
    '-> Tensor',
)

ops = torch.ops.pyg_stable
