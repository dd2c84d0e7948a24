r"""Sums over the entries of a row, and the products along its edges."""
import triton
import triton.language as tl

from torch_geometric._ops.backends.triton.kernels.tiles import (
    hub_at,
    load_heads,
    load_index,
    load_piece,
    load_rows,
    own_heads,
    store_piece,
)


@triton.jit
def degree_factor(degrees: tl.tensor, nodes: tl.tensor, like: tl.tensor,
                  POWER: tl.constexpr) -> tl.tensor:
    count = tl.load(degrees + nodes + 1) - tl.load(degrees + nodes)
    divisor = tl.maximum(count, 1).to(like.dtype)
    if POWER == 0.5:
        divisor = tl.sqrt(divisor)
    return tl.minimum(count, 1).to(like.dtype) / divisor


@triton.jit
def weighted_sum(pieces: tl.tensor, members: tl.tensor, slots: tl.tensor,
                 x: tl.tensor, weight: tl.tensor, degrees: tl.tensor,
                 out: tl.tensor, spare: tl.tensor, size: tl.tensor,
                 CHANNELS: tl.constexpr, X_WIDTH: tl.constexpr,
                 OWN_POWER: tl.constexpr, OTHER_POWER: tl.constexpr,
                 WIDTH: tl.constexpr, COLUMNS: tl.constexpr,
                 ROWS: tl.constexpr) -> None:
    r"""Without :obj:`members` or :obj:`slots`, the places stand in. If
    :obj:`x` has one head, all heads of the weights share it.
    """
    piece = tl.program_id(0).to(tl.int64)
    row, start, end = load_piece(pieces, piece)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < WIDTH
    total = tl.zeros([ROWS, COLUMNS], x.dtype.element_ty)
    while start < end:
        places = start + tl.arange(0, ROWS)
        is_place = places < end
        nodes, own = places, places
        if members is not None:
            nodes = load_index(members, places, is_place)
        terms = load_rows(x, nodes, is_place, columns % X_WIDTH, is_column,
                          X_WIDTH)
        if weight is not None:
            if slots is not None:
                own = load_index(slots, places, is_place)
            terms *= load_rows(weight, own, is_place, columns // CHANNELS,
                               is_column, WIDTH // CHANNELS)
        if OTHER_POWER != 0:
            terms *= degree_factor(degrees, nodes, terms, OTHER_POWER)[:, None]
        total += terms
        start += ROWS

    sums = tl.sum(total, 0)
    if OWN_POWER != 0:
        sums *= degree_factor(degrees, row, sums, OWN_POWER)
    store_piece(out, spare, piece, size, columns, sums, is_column, WIDTH)


@triton.jit
def merge_hubs(pieces: tl.tensor, ptr: tl.tensor, out: tl.tensor,
               spare: tl.tensor, size: tl.tensor, SIGN: tl.constexpr,
               PIECE: tl.constexpr, WIDTH: tl.constexpr,
               COLUMNS: tl.constexpr) -> None:
    r"""A :obj:`SIGN` of 0 adds, 1 keeps the largest, and -1 the smallest."""
    row, piece, end = hub_at(pieces, ptr, size, PIECE)
    if piece == end:
        return
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    mask = columns < WIDTH
    total = tl.load(spare + piece * WIDTH + columns, mask, other=0.0)
    piece += 1
    while piece < end:
        part = tl.load(spare + piece * WIDTH + columns, mask, other=0.0)
        if SIGN == 0:
            total += part
        else:
            wins = (SIGN * part > SIGN * total) | (part != part)
            total = tl.where(wins, part, total)
        piece += 1
    tl.store(out + row * WIDTH + columns, total, mask)


@triton.jit
def edge_dots(owners: tl.tensor, members: tl.tensor, slots: tl.tensor,
              x: tl.tensor, own: tl.tensor, weight: tl.tensor, best: tl.tensor,
              out: tl.tensor, size: tl.tensor, count: tl.tensor,
              X_WIDTH: tl.constexpr, HEADS: tl.constexpr,
              CHANNELS: tl.constexpr, GROUP: tl.constexpr,
              PADDED: tl.constexpr, ROWS: tl.constexpr) -> None:
    r"""With :obj:`best`, only channels count where the message equals it."""
    places = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    is_place = places < count
    heads, is_head, cells, is_cell = own_heads(HEADS, CHANNELS, GROUP, PADDED)
    rows = load_index(owners, places, is_place)
    is_kept = is_place & (rows < size)
    nodes, at = places, places
    if members is not None:
        nodes = load_index(members, places, is_kept)
    if slots is not None:
        at = load_index(slots, places, is_place)

    values = load_heads(x, nodes, is_kept, cells % X_WIDTH, is_cell, X_WIDTH)
    terms = values * load_heads(own, rows, is_kept, cells, is_cell,
                                HEADS * CHANNELS)
    if best is not None:
        factors = tl.load(weight + at, is_kept, other=0.0)[:, None, None]
        won = load_heads(best, rows, is_kept, cells, is_cell, HEADS * CHANNELS)
        terms = tl.where(values * factors == won, terms, 0.0)
    tl.store(out + at[:, None] * HEADS + heads[None, :], tl.sum(terms, 2),
             is_place[:, None] & is_head[None, :])
