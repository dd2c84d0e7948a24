r"""The gradients of additive scores, before the factor :obj:`att`."""
import triton
import triton.language as tl

from torch_geometric._ops.backends.triton.kernels.tiles import (
    leaky_slopes,
    load_index,
    load_piece,
    load_rows,
    store_piece,
)


@triton.jit
def sloped_sum(pieces: tl.tensor, members: tl.tensor, slots: tl.tensor,
               x: tl.tensor, own: tl.tensor, attr: tl.tensor,
               projection: tl.tensor, grads: tl.tensor, out: tl.tensor,
               spare: tl.tensor, size: tl.tensor, SLOPE: tl.constexpr,
               DEPTH: tl.constexpr, CHANNELS: tl.constexpr,
               WIDTH: tl.constexpr, COLUMNS: tl.constexpr,
               ROWS: tl.constexpr) -> None:
    r"""Both ends do the same, since a score takes their sum."""
    piece = tl.program_id(0).to(tl.int64)
    row, start, end = load_piece(pieces, piece)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < WIDTH
    mine = tl.load(own + row * WIDTH + columns, is_column, other=0.0)
    total = tl.zeros([ROWS, COLUMNS], x.dtype.element_ty)
    while start < end:
        places = start + tl.arange(0, ROWS)
        is_place = places < end
        nodes = load_index(members, places, is_place)
        if slots is not None:
            places = load_index(slots, places, is_place)
        term = tl.zeros([ROWS, COLUMNS], total.dtype)
        if attr is not None:
            for d in range(DEPTH):
                given = tl.load(attr + places * DEPTH + d, is_place, other=0.0)
                term += given[:, None] * tl.load(
                    projection + d * WIDTH + columns, is_column,
                    other=0.0)[None, :]
        z = load_rows(x, nodes, is_place, columns, is_column, WIDTH)
        total += leaky_slopes(z + mine[None, :] + term, SLOPE) * load_rows(
            grads, places, is_place, columns // CHANNELS, is_column,
            WIDTH // CHANNELS)
        start += ROWS
    store_piece(out, spare, piece, size, columns, tl.sum(total, 0), is_column,
                WIDTH)


@triton.jit
def edge_term_grads(owners: tl.tensor, members: tl.tensor, ptr: tl.tensor,
                    x: tl.tensor, own: tl.tensor, att: tl.tensor,
                    attr: tl.tensor, projection: tl.tensor, grads: tl.tensor,
                    attr_grad: tl.tensor, parts: tl.tensor, size: tl.tensor,
                    step: tl.tensor, SLOPE: tl.constexpr, DEPTH: tl.constexpr,
                    PADDED: tl.constexpr, CHANNELS: tl.constexpr,
                    WIDTH: tl.constexpr, COLUMNS: tl.constexpr) -> None:
    r"""Takes :obj:`step` places, and writes their part of the projection's
    gradient. That of the features gets a part for each tile of columns.
    """
    part, tile = tl.program_id(0).to(tl.int64), tl.program_id(1)
    columns = tile * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < WIDTH
    features = tl.arange(0, PADDED)
    is_feature = features < DEPTH
    matrix = load_rows(projection, features, is_feature, columns, is_column,
                       WIDTH)
    vector = tl.load(att + columns, is_column, other=0.0)

    total = tl.zeros([PADDED, COLUMNS], x.dtype.element_ty)
    place = part * step
    end = tl.minimum(place + step, tl.load(ptr + size).to(tl.int64))
    while place < end:
        row = tl.load(owners + place).to(tl.int64)
        node = tl.load(members + place).to(tl.int64)
        given = tl.load(attr + place * DEPTH + features, is_feature, other=0.0)
        z = tl.load(x + node * WIDTH + columns, is_column, other=0.0)
        z += tl.load(own + row * WIDTH + columns, is_column, other=0.0)
        z += tl.sum(given[:, None] * matrix, 0)
        sloped = leaky_slopes(z, SLOPE) * tl.load(
            grads + place *
            (WIDTH // CHANNELS) + columns // CHANNELS, is_column, other=0.0)
        total += given[:, None] * sloped[None, :]
        if attr_grad is not None:
            at = (place * tl.num_programs(1) + tile) * DEPTH + features
            tl.store(attr_grad + at,
                     tl.sum(matrix * (sloped * vector)[None, :], 1),
                     is_feature)
        place += 1
    tl.store(
        parts + (part * DEPTH + features[:, None]) * WIDTH + columns[None, :],
        total, is_feature[:, None] & is_column[None, :])
