r"""The largest or smallest message of each row, and who sent it."""
import triton
import triton.language as tl

from torch_geometric._ops.backends.triton.kernels.tiles import (
    load_index,
    load_piece,
    load_rows,
    store_piece,
)


@triton.jit
def extreme(pieces: tl.tensor, members: tl.tensor, slots: tl.tensor,
            x: tl.tensor, weight: tl.tensor, out: tl.tensor, spare: tl.tensor,
            size: tl.tensor, SIGN: tl.constexpr, WIDTH: tl.constexpr,
            COLUMNS: tl.constexpr, ROWS: tl.constexpr) -> None:
    piece = tl.program_id(0).to(tl.int64)
    _, start, end = load_piece(pieces, piece)
    count = end - start
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < WIDTH
    best = tl.full([ROWS, COLUMNS], float('-inf'), x.dtype.element_ty)
    nans = tl.zeros([ROWS, COLUMNS], x.dtype.element_ty)  # `max` skips them.
    while start < end:
        places = start + tl.arange(0, ROWS)
        is_place = places < end
        nodes = load_index(members, places, is_place)
        terms = load_rows(x, nodes, is_place, columns, is_column, WIDTH)
        if weight is not None:
            own = load_index(slots, places, is_place)
            terms *= tl.load(weight + own, is_place, other=0.0)[:, None]
        best = tl.where(is_place[:, None] & (SIGN * terms > best),
                        SIGN * terms, best)
        nans = tl.where(terms != terms, terms, nans)
        start += ROWS

    found = SIGN * tl.max(best, 0) + tl.sum(nans, 0)
    if count == 0:
        found = tl.zeros([COLUMNS], found.dtype)
    store_piece(out, spare, piece, size, columns, found, is_column, WIDTH)


@triton.jit
def sum_of_wins(pieces: tl.tensor, members: tl.tensor, slots: tl.tensor,
                x: tl.tensor, weight: tl.tensor, best: tl.tensor,
                shares: tl.tensor, out: tl.tensor, spare: tl.tensor,
                size: tl.tensor, WIDTH: tl.constexpr, COLUMNS: tl.constexpr,
                ROWS: tl.constexpr) -> None:
    r"""Counts the winners of each target. Given their :obj:`shares` of the
    gradient, it runs by source, and adds up those.
    """
    piece = tl.program_id(0).to(tl.int64)
    row, start, end = load_piece(pieces, piece)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < WIDTH
    if shares is None:
        own = tl.load(best + row * WIDTH + columns, is_column, other=0.0)
    else:
        own = tl.load(x + row * WIDTH + columns, is_column, other=0.0)
    total = tl.zeros([ROWS, COLUMNS], x.dtype.element_ty)
    while start < end:
        places = start + tl.arange(0, ROWS)
        is_place = places < end
        nodes = load_index(members, places, is_place)
        factors = tl.full([ROWS, 1], 1, x.dtype.element_ty)
        if weight is not None:
            at = load_index(slots, places, is_place)
            factors = tl.load(weight + at, is_place, other=0.0)[:, None]
        if shares is None:
            sent = load_rows(x, nodes, is_place, columns, is_column, WIDTH)
            wins = is_place[:, None] & (sent * factors == own[None, :])
            total += wins.to(total.dtype)
        else:
            won = load_rows(best, nodes, is_place, columns, is_column, WIDTH)
            part = load_rows(shares, nodes, is_place, columns, is_column,
                             WIDTH)
            total += tl.where(own[None, :] * factors == won, part * factors,
                              0.0)
        start += ROWS
    store_piece(out, spare, piece, size, columns, tl.sum(total, 0), is_column,
                WIDTH)
