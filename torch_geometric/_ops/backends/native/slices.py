r"""Calls `csrc/collate/slices.cpp`."""
from array import array

import torch

from torch_geometric._ops.backends.native.ffi import (
    Words,
    call,
    describe,
    pack,
)
from torch_geometric._ops.segment.slices import Columns, Join, Joined


def _described(stored: Columns) -> Words:
    if __name__ not in stored.described:
        words: Words = []
        for column in stored.columns:
            rows = column.rows
            words += (rows, *rows.shape, *rows.stride(), rows.itemsize,
                      *describe(column.slices))
        stored.described[__name__] = [pack(words), len(stored.columns)]
    return stored.described[__name__]


def locate_slices(stored: Columns,
                  graphs: list[int]) -> tuple[array, array] | None:
    count, width = len(graphs), len(stored.columns)
    ends = array('q', bytes(16 * count * width))
    ptr = array('q', bytes(8 * (count + 1) * width))
    try:
        call('pyg_locate_slices', [
            *_described(stored),
            array('q', graphs), count, ends,
            len(ends), ptr,
            len(ptr)
        ])
    except IndexError:
        return None
    return ends, ptr


def join_slices(stored: Columns, ends: array, ptr: array, joins: list[Join],
                groupings: list[array]) -> Joined | None:
    step = len(ptr) // len(stored.columns)
    count, out = step - 1, Joined([], [])
    of_joins: Words = []
    for number, nodes, is_checked in joins:
        column = stored.columns[number]
        value = torch.empty(*column.before, ptr[number * step + count],
                            *column.after, dtype=column.value.dtype)
        bounds = torch.empty(step, dtype=torch.long)
        increments = torch.empty((count, 2, 1) if len(nodes) == 2 else count,
                                 dtype=torch.long)
        out.columns.append((value, bounds, increments))
        of_joins += (number, *((nodes[0], len(nodes[0]), nodes[-1],
                                len(nodes[-1])) if nodes else (0, 0, 0, 0)),
                     int(is_checked), value, value.nbytes, bounds, step,
                     increments, increments.numel())

    of_groupings: Words = []
    for starts in groupings:
        batch = torch.empty(starts[-1], dtype=torch.long)
        bounds = torch.empty(len(starts), dtype=torch.long)
        out.groupings.append((batch, bounds))
        of_groupings += (starts, len(starts), batch, starts[-1], bounds,
                         len(starts))
    try:
        call('pyg_join_slices', [
            *_described(stored), count, ends,
            len(ends),
            pack(of_joins),
            len(joins),
            pack(of_groupings),
            len(groupings)
        ])
    except IndexError:
        return None
    return out
