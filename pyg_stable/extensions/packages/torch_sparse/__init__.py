"""`torch_sparse`, built into pyg-stable."""
import torch

from pyg_stable.extensions import layout, operators

from . import (
    _arithmetic,
    _cat,
    _coo,
    _graph,
    _matmul,
    _python,
    _reduce,
    _select,
)
from ._arithmetic import (
    add,
    add_,
    add_nnz,
    add_nnz_,
    mul,
    mul_,
    mul_nnz,
    mul_nnz_,
)
from ._cat import cat
from ._coo import (
    coalesce,
    eye,
    from_scipy,
    from_torch_sparse,
    spadd,
    spmm,
    spspmm,
    to_scipy,
    to_torch_sparse,
    transpose,
)
from ._graph import (
    partition,
    random_walk,
    reverse_cuthill_mckee,
    saint_subgraph,
    sample,
    sample_adj,
)
from ._matmul import matmul
from ._reduce import max, mean, min, sum
from ._select import (
    __narrow_diag__,
    fill_diag,
    get_diag,
    index_select,
    index_select_nnz,
    masked_select,
    masked_select_nnz,
    narrow,
    permute,
    remove_diag,
    select,
    set_diag,
    t,
)
from .storage import SparseStorage
from .tensor import SparseTensor

__version__ = '0.6.18'
is_built_in = True

__all__ = [
    'SparseStorage',
    'SparseTensor',
    '__narrow_diag__',
    'add',
    'add_',
    'add_nnz',
    'add_nnz_',
    'cat',
    'coalesce',
    'eye',
    'fill_diag',
    'from_scipy',
    'from_torch_sparse',
    'get_diag',
    'index_select',
    'index_select_nnz',
    'masked_select',
    'masked_select_nnz',
    'matmul',
    'max',
    'mean',
    'min',
    'mul',
    'mul_',
    'mul_nnz',
    'mul_nnz_',
    'narrow',
    'partition',
    'permute',
    'random_walk',
    'remove_diag',
    'reverse_cuthill_mckee',
    'saint_subgraph',
    'sample',
    'sample_adj',
    'select',
    'set_diag',
    'spadd',
    'spmm',
    'spspmm',
    'sum',
    't',
    'to_scipy',
    'to_torch_sparse',
    'transpose',
]

cuda_version = -1

# Each function that takes a matrix first is a method of it too.
_METHODS = {
    name: function
    for name in __all__
    if (function := globals()[name]).__module__.rpartition('.')[2] in (
        '_arithmetic', '_graph', '_matmul', '_reduce', '_select')
} | dict(spmm=_matmul.spmm, spspmm=_matmul.spspmm, __matmul__=matmul,
         __add__=add, __radd__=add, __iadd__=add_, __mul__=mul, __rmul__=mul,
         __imul__=mul_)
for _name, _function in _METHODS.items():
    setattr(_python.PythonMethods, _name, _function)

layout.alias(__name__, _arithmetic, 'add mul')
layout.alias(__name__, _cat, 'cat')
layout.alias(__name__, _coo,
             'coalesce convert eye spadd spmm spspmm transpose')
layout.alias(__name__, _graph, 'bandwidth metis rw saint sample')
layout.alias(__name__, _matmul, 'matmul')
layout.alias(__name__, _reduce, 'reduce')
layout.alias(__name__, _select,
             'diag index_select masked_select narrow permute select')
layout.add_testing(__name__,
                   [torch.half, torch.bfloat16, torch.float, torch.double])
torch.serialization.add_safe_globals([SparseStorage, SparseTensor])

operators.define(
    __name__,
    'sparse_ops',
    'cuda_version() -> int',
    'ind2ptr(Tensor index, int size) -> Tensor',
    'ptr2ind(Tensor ptr, int size) -> Tensor',
    'non_diag_mask(Tensor row, Tensor col, int rows, int cols, int k) '
    '-> Tensor',
    'spmm_sum(Tensor? row, Tensor ptr, Tensor col, Tensor? value, '
    'Tensor? colptr, Tensor? csr2csc, Tensor x) -> Tensor',
    'spmm_mean(Tensor? row, Tensor ptr, Tensor col, Tensor? value, '
    'Tensor? rowcount, Tensor? colptr, Tensor? csr2csc, Tensor x) -> Tensor',
    'spmm_min(Tensor ptr, Tensor col, Tensor? value, Tensor x) -> (Tensor, '
    'Tensor)',
    'spmm_max(Tensor ptr, Tensor col, Tensor? value, Tensor x) -> (Tensor, '
    'Tensor)',
    'partition(Tensor ptr, Tensor col, Tensor? value, int parts, '
    'bool recursive) -> Tensor',
    'partition2(Tensor ptr, Tensor col, Tensor? value, Tensor? node_weight, '
    'int parts, bool recursive) -> Tensor',
    'mt_partition(Tensor ptr, Tensor col, Tensor? value, '
    'Tensor? node_weight, int parts, bool recursive, int workers) -> Tensor',
    'random_walk(Tensor ptr, Tensor col, Tensor start, int length) -> Tensor',
    'saint_subgraph(Tensor nodes, Tensor ptr, Tensor row, Tensor col) '
    '-> (Tensor, Tensor, Tensor)',
    'sample_adj(Tensor ptr, Tensor col, Tensor nodes, int count, '
    'bool replace) -> (Tensor, Tensor, Tensor, Tensor)',
    'relabel(Tensor col, Tensor nodes) -> (Tensor, Tensor)',
    'relabel_one_hop(Tensor ptr, Tensor col, Tensor? value, Tensor nodes, '
    'bool bipartite) -> (Tensor, Tensor, Tensor?, Tensor)',
    'ego_k_hop_sample_adj(Tensor ptr, Tensor col, Tensor roots, int depth, '
    'int count, bool replace) -> (Tensor, Tensor, Tensor, Tensor, Tensor, '
    'Tensor)',
    'neighbor_sample(Tensor ptr, Tensor row, Tensor seeds, int[] fan_outs, '
    'bool replace, bool directed) -> (Tensor, Tensor, Tensor, Tensor)',
    'hetero_neighbor_sample(str[] node_types, (str, str, str)[] edge_types, '
    'Dict(str, Tensor) ptrs, Dict(str, Tensor) rows, '
    'Dict(str, Tensor) seeds, Dict(str, int[]) fan_outs, int hops, '
    'bool replace, bool directed) -> (Dict(str, Tensor), Dict(str, Tensor), '
    'Dict(str, Tensor), Dict(str, Tensor))',
    'hetero_temporal_neighbor_sample(str[] node_types, (str, str, '
    'str)[] edge_types, Dict(str, Tensor) ptrs, Dict(str, Tensor) rows, '
    'Dict(str, Tensor) seeds, Dict(str, int[]) fan_outs, '
    'Dict(str, Tensor) times, int hops, bool replace, bool directed) '
    '-> (Dict(str, Tensor), Dict(str, Tensor), Dict(str, Tensor), '
    'Dict(str, Tensor))',
    'hgt_sample(Dict(str, Tensor) ptrs, Dict(str, Tensor) rows, '
    'Dict(str, Tensor) seeds, Dict(str, int[]) counts, int hops) '
    '-> (Dict(str, Tensor), Dict(str, Tensor), Dict(str, Tensor), '
    'Dict(str, Tensor))',
)
