"""`pyg_lib`, built into pyg-stable."""
from pyg_stable.extensions import operators

from . import ops, partition, sampler
from .home import get_home_dir, set_home_dir

__version__ = '0.8.0'
is_built_in = True

__all__ = [
    'cuda_version', 'get_home_dir', 'ops', 'partition', 'sampler',
    'set_home_dir'
]


def cuda_version() -> int:
    return -1


_CLOUDS = 'Tensor x, Tensor y, Tensor? ptr_x=None, Tensor? ptr_y=None'
_OPTIONS = ('bool csc=False, bool replace=False, bool directed=True, '
            'bool disjoint=False, str temporal_strategy="uniform", '
            'bool return_edge_id=True')
_TYPED, _COUNTS = 'Dict(str, Tensor)', 'Dict(str, int[])'
operators.define(
    'pyg',
    'pyg_ops',
    'cuda_version() -> int',
    'segment_matmul(Tensor input, Tensor ptr, Tensor other) -> Tensor',
    'sampled_op(Tensor left, Tensor right, Tensor? left_index, Tensor? '
    'right_index, str op) -> Tensor',
    'softmax_csr(Tensor src, Tensor ptr, int dim=0) -> Tensor',
    'spline_basis(Tensor pseudo, Tensor kernel_size, Tensor is_open_spline, '
    'int degree=1) -> (Tensor, Tensor)',
    'spline_weighting(Tensor x, Tensor weight, Tensor basis, Tensor '
    'weight_index) -> Tensor',
    'grid_cluster(Tensor pos, Tensor size, Tensor? start=None, Tensor? '
    'end=None) -> Tensor',
    'fps(Tensor src, Tensor ptr, float ratio=0.5, bool random_start=True) -> '
    'Tensor',
    f'knn({_CLOUDS}, int k=1, bool cosine=False, int num_workers=1) -> Tensor',
    f'radius({_CLOUDS}, float r=1.0, int max_num_neighbors=32, int '
    'num_workers=1, bool ignore_same_index=False) -> Tensor',
    f'nearest({_CLOUDS}) -> Tensor',
    'graclus_cluster(Tensor rowptr, Tensor col, Tensor? weight=None) -> '
    'Tensor',
    'edge_sample(Tensor start, Tensor rowptr, int count=0, float factor=1.0) '
    '-> Tensor',
    'metis(Tensor rowptr, Tensor col, int num_partitions, Tensor? '
    'node_weight=None, Tensor? edge_weight=None, bool recursive=False) -> '
    'Tensor',
    'random_walk(Tensor rowptr, Tensor col, Tensor seed, int walk_length, '
    'float p, float q) -> Tensor',
    'subgraph(Tensor rowptr, Tensor col, Tensor nodes, bool return_edge_id) '
    '-> (Tensor, Tensor, Tensor?)',
    'neighbor_sample(Tensor rowptr, Tensor col, Tensor seed, int[] '
    'num_neighbors, Tensor? node_time=None, Tensor? edge_time=None, Tensor? '
    f'seed_time=None, Tensor? edge_weight=None, {_OPTIONS}) -> (Tensor, '
    'Tensor, Tensor, Tensor?, int[], int[])',
    'hetero_neighbor_sample(str[] node_types, (str, str, str)[] edge_types, '
    f'{_TYPED} rowptr_dict, {_TYPED} col_dict, {_TYPED} seed_dict, {_COUNTS} '
    f'num_neighbors_dict, {_TYPED}? node_time_dict=None, {_TYPED}? '
    f'edge_time_dict=None, {_TYPED}? seed_time_dict=None, {_TYPED}? '
    f'edge_weight_dict=None, {_OPTIONS}) -> ({_TYPED}, {_TYPED}, {_TYPED}, '
    f'{_TYPED}?, {_COUNTS}, {_COUNTS})',
)
