r"""The index of a scatter, which is sorted when a kernel first needs that."""
import torch
from torch import Tensor

from torch_geometric._ops.sparse.cache import CSR_CACHE
from torch_geometric._ops.sparse.csr import CSR
from torch_geometric.index import Index


class ScatterIndex:
    r"""Assigns each element to one of :obj:`size` groups, as one end of the
    edges assigns them to nodes.

    Args:
        index: The group of each element.
        size: The number of groups.
        sort_from: With fewer elements, operations build no CSR. A compiled
            graph serves many sizes, so it leaves that choice to each call.
        is_compiled: Whether operations go through the registry.
        csr: The CSR of this index, if it is at hand.
    """
    def __init__(self, index: Tensor, size: int, sort_from: int = 0,
                 is_compiled: bool = False, csr: CSR | None = None) -> None:
        self.index, self.size = unwrap(index), size
        self.sort_from, self.is_compiled = sort_from, is_compiled
        self._csr = csr

    @property
    def csr(self) -> CSR:
        r"""The sorted groups. Its index is checked to be in range."""
        if self._csr is None:
            self._csr = CSR_CACHE.get_in_layer(self.index, self.size)
        return self._csr

    @property
    def has_csr(self) -> bool:
        return self._csr is not None

    @property
    def csr_for_backward(self) -> CSR | None:
        r"""On a device, finding it again would make the host wait."""
        return None if self.index.is_cpu else self._csr

    @property
    def owns_index(self) -> bool:
        return self._csr is not None and self._csr.index is self.index


def scatter_index(index: Tensor, size: int) -> ScatterIndex:
    return ScatterIndex(index, size, 0, torch.compiler.is_compiling())


def index_with_csr(index: Tensor, size: int,
                   sort_from: int = 0) -> ScatterIndex:
    r"""In an eager call, checks the index at once and keeps a copy of it."""
    if torch.compiler.is_compiling():
        return ScatterIndex(index, size, sort_from, True)
    groups = ScatterIndex(index, size)
    groups.index = groups.csr.index
    return groups


def unwrap(index: Tensor) -> Tensor:
    return index.as_tensor() if isinstance(index, Index) else index
