"""Reductions by an index or a pointer of any shape, as rows of a matrix."""
import math
from typing import Any

import torch
from torch import Tensor

from torch_geometric import _ops, utils
from torch_geometric._lookup import gather
from torch_geometric._precision import narrow, widen
from torch_geometric._torch import as_array, is_eager, standalone


class _Rows:
    """Makes a row of each slice of `src` that one entry of the index moves."""
    def __init__(self, src: Tensor, index: Tensor, dim: int,
                 size: int) -> None:
        if index.dtype not in (torch.int32, torch.int64):
            raise TypeError(f"'index' must be of int64 or int32 (got "
                            f"'{index.dtype}'). Convert it with '.long()'")
        if not -src.dim() <= dim < src.dim():
            raise IndexError(f"'dim' is {dim}, but 'src' has {src.dim()} "
                             f"dimensions")
        self.dim = dim = dim % src.dim()
        self.size, self.length = size, src.size(dim)
        index = _aligned(index, src, dim)
        self.is_shared = all(
            index.size(d) == 1 or index.stride(d) == 0
            for d in range(index.dim())
            if d != dim) and 0 not in index.shape[:dim] + index.shape[dim + 1:]
        self.place = 0 if self.is_shared else -1
        src = src.movedim(dim, self.place)
        self.others = src.shape[1:] if self.is_shared else src.shape[:-1]
        count = math.prod(self.others)
        if self.is_shared:
            self.rows = src.reshape(self.length, count)
            for d in reversed(range(index.dim())):
                index = index if d == dim else index.select(d, 0)
            self.index, self.groups = index.expand(self.length), size
            return

        if is_eager(index):  # One could pass for that of another slice.
            _ops.check_range(index, size)
        index = index.movedim(dim, -1).expand(src.shape).reshape(
            count, self.length)
        starts = torch.arange(count, device=index.device).view(-1, 1) * size
        self.rows, self.index = src.reshape(-1, 1), (index + starts).flatten()
        self.groups = count * size

    def shaped(self, rows: Tensor, size: int) -> Tensor:
        shape = (size, *self.others) if self.is_shared else (*self.others,
                                                             size)
        return standalone(rows.reshape(shape).movedim(self.place, self.dim))


def _aligned(index: Tensor, src: Tensor, dim: int) -> Tensor:
    lead = dim if index.dim() == 1 else 0
    shape = [1] * lead + list(index.shape)
    shape += [1] * (src.dim() - len(shape))
    if len(shape) != src.dim() or any(
            a != 1 and a != b for a, b in zip(shape, src.shape, strict=True)):
        raise RuntimeError(
            f"An index of shape {list(index.shape)} does not fit a source of "
            f"shape {list(src.shape)} along dimension {dim}. The default of "
            f"'dim' is -1: pass 'dim=0' for rows")
    return index.reshape(shape)


def reduce_rows(rows: Tensor, index: Tensor, size: int, reduce: str) -> Tensor:
    if reduce == 'mul':
        return utils.scatter(rows, index, 0, size, 'mul')
    out = _ops.sum_by_index(widen(rows), index, size)
    out = utils.scatter(widen(rows), index, 0, size) if out is None else out
    if reduce == 'mean':
        count = utils.degree(index, size, torch.long).clamp_(min=1).view(-1, 1)
        is_whole = not (out.is_floating_point() or out.is_complex())
        out = (out.div(count, rounding_mode='floor').to(out.dtype)
               if is_whole else out / count)
    return narrow(out, rows)


def scatter(src: Tensor, index: Tensor, dim: int, size: int,
            reduce: str) -> Tensor:
    is_plain = src.dim() == 2 and dim == 0 and index.dtype == torch.long
    if is_plain and index.shape == src.shape[:1]:
        return standalone(reduce_rows(src, index, size, reduce))
    rows = _Rows(src, index, dim, size)
    return rows.shaped(reduce_rows(rows.rows, rows.index, rows.groups, reduce),
                       size)


def scatter_extreme(src: Tensor, index: Tensor, dim: int, size: int,
                    reduce: str) -> tuple[Tensor, Tensor]:
    rows = _Rows(src, index, dim, size)
    out, place = _ops.first_extreme(rows.rows, rows.index, rows.groups, reduce)
    if not rows.is_shared:
        place = torch.where(place < len(rows.index),
                            place % max(rows.length, 1), rows.length)
    return rows.shaped(out, size), rows.shaped(place, size)


def scatter_softmax(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    rows = _Rows(src, index, dim, size)
    out = _ops.softmax_by_index(widen(rows.rows), rows.index, rows.groups)
    if out is None:
        out = utils.softmax(rows.rows, rows.index, num_nodes=rows.groups)
    return rows.shaped(out.to(src.dtype), rows.length)


def spread(src: Tensor, index: Tensor, dim: int) -> Tensor:
    """Gives each entry of the index its slice of `src`."""
    dim %= src.dim()
    if index.dim() == 1:
        return gather(src, dim, index)
    shape = list(src.shape)
    shape[dim] = index.size(dim)
    like = src.new_empty(()).expand(shape)
    rows = _Rows(like, index, dim, src.size(dim))
    table = src.movedim(dim, rows.place).reshape(rows.groups,
                                                 rows.rows.size(1))
    return rows.shaped(gather(table, 0, rows.index), rows.length)


def ptr_to_index(ptr: Tensor, size: int) -> Tensor:
    """Counts the segments that end at or before each position."""
    if is_eager(ptr):
        sizes = _checked_sizes(ptr, size)
        if _spans(ptr, size):
            return torch.repeat_interleave(sizes, output_size=size).long()
    places = torch.arange(size, dtype=ptr.dtype, device=ptr.device)
    places = places.expand(*ptr.shape[:-1], size).contiguous()
    return torch.searchsorted(ptr.contiguous(), places, right=True) - 1


def _spans(ptr: Tensor, size: int) -> bool:
    return (ptr.dim() == 1 and len(ptr) > 0 and int(ptr[0]) == 0
            and int(ptr[-1]) == size)


def _checked_sizes(ptr: Tensor, size: int) -> Tensor:
    sizes = ptr.diff()
    steps: Any = as_array(sizes) if ptr.is_cpu else sizes
    ends: Any = as_array(ptr) if ptr.is_cpu else ptr
    if ptr.numel() > 0 and ((steps < 0).any() | (ends[..., 0] < 0).any()
                            | (ends[..., -1] > size).any()):
        raise ValueError(f"A pointer must rise, from 0 or more to at most "
                         f"the number of elements, {size}")
    return sizes


def _by_pointer(src: Tensor, ptr: Tensor) -> tuple[Tensor, int, int, bool]:
    """Returns an index, its dimension, the number of segments, and whether one
    more holds what lies outside them.
    """
    dim, size = ptr.dim() - 1, max(ptr.size(-1) - 1, 0)
    if src.numel() == 0:  # Then the pointer may be any.
        ptr = torch.zeros_like(ptr)
    index = ptr_to_index(ptr, src.size(dim))
    if size > 0 and is_eager(ptr) and _spans(ptr, len(index)):
        return index, dim, size, False
    return index.where(index >= 0, size), dim, size, True


def segment(src: Tensor, ptr: Tensor, reduce: str) -> Tensor:
    index, dim, size, has_rest = _by_pointer(src, ptr)
    out = scatter(src, index, dim, size + has_rest, reduce)
    return out.narrow(dim, 0, size).clone() if has_rest else out


def segment_extreme(src: Tensor, ptr: Tensor,
                    reduce: str) -> tuple[Tensor, Tensor]:
    index, dim, size, has_rest = _by_pointer(src, ptr)
    out, place = scatter_extreme(src, index, dim, size + has_rest, reduce)
    if has_rest:
        return out.narrow(dim, 0, size).clone(), place.narrow(dim, 0,
                                                              size).clone()
    return out, place
