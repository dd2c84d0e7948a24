r"""The kernels for point clouds, for any device."""
from .farthest import sample_farthest
from .neighbors import find_neighbors

__all__ = ['find_neighbors', 'sample_farthest']
