r"""Calls `csrc/collate/slices.cpp`."""
from array import array

from torch_geometric._ops.backends.native.ffi import (
    Words,
    call,
    describe,
    describe_block,
    new_index,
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
            *_described(stored), *describe_block(array('q', graphs)),
            *describe_block(ends), *describe_block(ptr)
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
        shape = (*column.before, ptr[number * step + count], *column.after)
        value, bounds = column.value.new_empty(shape), new_index(step)
        of_each = (2, 1) if len(nodes) == 2 else ()
        increments = new_index(count, *of_each)
        out.columns.append((value, bounds, increments))
        of_joins += (number, *((nodes[0], len(nodes[0]), nodes[-1],
                                len(nodes[-1])) if nodes else (0, 0, 0, 0)),
                     int(is_checked), value, value.nbytes, bounds, step,
                     increments, increments.numel())

    of_groupings: Words = []
    for starts in groupings:
        batch, bounds = new_index(starts[-1]), new_index(len(starts))
        out.groupings.append((batch, bounds))
        of_groupings += (starts, len(starts), batch, starts[-1], bounds,
                         len(starts))
    try:
        call('pyg_join_slices', [
            *_described(stored), count, *describe_block(ends),
            *describe_block(pack(of_joins), len(joins)),
            *describe_block(pack(of_groupings), len(groupings))
        ])
    except IndexError:
        return None
    return out
