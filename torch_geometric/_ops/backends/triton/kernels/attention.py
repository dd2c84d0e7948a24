r"""Attention in one pass a row. Values for each edge come by their place."""
import triton
import triton.language as tl

from torch_geometric._ops.backends.triton.kernels.tiles import (
    hub_at,
    leaky_slopes,
    load_heads,
    load_index,
    load_piece,
    load_rows,
    own_heads,
    store_piece,
)


@triton.jit
def finite_peak(peak: tl.tensor) -> tl.tensor:
    r"""A row whose scores are all :obj:`-inf` gets weights of zero."""
    return tl.where(peak == float('-inf'), 0.0, peak)


@triton.jit
def or_one(total: tl.tensor) -> tl.tensor:
    return tl.where(total == 0, 1.0, total)


@triton.jit
def attend(pieces: tl.tensor, members: tl.tensor, value: tl.tensor,
           key: tl.tensor, query: tl.tensor, att: tl.tensor, attr: tl.tensor,
           projection: tl.tensor, keep: tl.tensor, scores: tl.tensor,
           peaks: tl.tensor, totals: tl.tensor, out: tl.tensor,
           spare: tl.tensor, size: tl.tensor, SCORE: tl.constexpr,
           FACTOR: tl.constexpr, DEPTH: tl.constexpr, HEADS: tl.constexpr,
           CHANNELS: tl.constexpr, GROUP: tl.constexpr, PADDED: tl.constexpr,
           ROWS: tl.constexpr) -> None:
    r"""For :obj:`"ends"`, the key and the query are the scores of the nodes.
    With neither, and no values, it is a softmax of :obj:`attr`.
    """
    WIDTH: tl.constexpr = HEADS * CHANNELS
    piece = tl.program_id(0).to(tl.int64)
    row, start, end = load_piece(pieces, piece)
    heads, is_head, cells, is_cell = own_heads(HEADS, CHANNELS, GROUP, PADDED)
    if SCORE != 'ends':
        own = tl.load(query + row * WIDTH + cells, is_cell, other=0.0)
    if SCORE == 'additive':
        vector = tl.load(att + cells, is_cell, other=0.0)

    peak = tl.full([GROUP], float('-inf'), scores.dtype.element_ty)
    total = tl.zeros([GROUP], scores.dtype.element_ty)
    sums = tl.zeros([GROUP, PADDED], scores.dtype.element_ty)
    while start < end:
        places = start + tl.arange(0, ROWS)
        is_place = places < end
        nodes = load_index(members, places, is_place)
        if value is not None:
            values = load_heads(value, nodes, is_place, cells, is_cell, WIDTH)

        if SCORE == 'ends':
            s = tl.zeros([ROWS, GROUP], peak.dtype)
            if key is not None:
                s += load_rows(key, nodes, is_place, heads, is_head, HEADS)
                s += tl.load(query + row * HEADS + heads, is_head,
                             other=0.0)[None, :]
            if attr is not None:
                s += load_rows(attr, places, is_place, heads, is_head, HEADS)
            s *= leaky_slopes(s, FACTOR)
        else:
            term = tl.zeros([ROWS, GROUP, PADDED], peak.dtype)
            if attr is not None:
                for d in range(DEPTH):
                    given = tl.load(attr + places * DEPTH + d, is_place,
                                    other=0.0)
                    term += given[:, None, None] * tl.load(
                        projection + d * WIDTH + cells, is_cell,
                        other=0.0)[None, :, :]
            if SCORE == 'additive':
                z = values + own[None, :, :] + term
                s = tl.sum(z * leaky_slopes(z, FACTOR) * vector[None, :, :], 2)
            else:
                keys = load_heads(key, nodes, is_place, cells, is_cell, WIDTH)
                s = tl.sum((keys + term) * own[None, :, :], 2)
                s *= tl.full(s.shape, FACTOR, s.dtype)
                values += term

        tl.store(scores + places[:, None] * HEADS + heads[None, :], s,
                 is_place[:, None] & is_head[None, :])
        s = tl.where(is_place[:, None], s, float('-inf'))
        higher = tl.maximum(peak, tl.max(s, 0))
        scale = tl.exp(peak - finite_peak(higher))
        weights = tl.exp(s - finite_peak(higher)[None, :])
        peak, total = higher, total * scale + tl.sum(weights, 0)
        if value is not None:
            if keep is not None:
                weights *= load_rows(keep, places, is_place, heads, is_head,
                                     HEADS)
            sums *= scale[:, None]
            sums += tl.sum(weights[:, :, None] * values, 0)
        start += ROWS

    tl.store(peaks + piece * HEADS + heads, peak, is_head)
    tl.store(totals + piece * HEADS + heads, total, is_head)
    if value is not None:
        if piece < size:
            sums /= or_one(total)[:, None]
        store_piece(out, spare, piece, size, cells, sums, is_cell, WIDTH)


@triton.jit
def merge_softmax(pieces: tl.tensor, ptr: tl.tensor, peaks: tl.tensor,
                  totals: tl.tensor, out: tl.tensor, spare: tl.tensor,
                  size: tl.tensor, PIECE: tl.constexpr, HEADS: tl.constexpr,
                  CHANNELS: tl.constexpr, GROUP: tl.constexpr,
                  PADDED: tl.constexpr) -> None:
    WIDTH: tl.constexpr = HEADS * CHANNELS
    row, piece, end = hub_at(pieces, ptr, size, PIECE)
    if piece == end:
        return
    heads, is_head, cells, is_cell = own_heads(HEADS, CHANNELS, GROUP, PADDED)
    peak = tl.full([GROUP], float('-inf'), peaks.dtype.element_ty)
    total = tl.zeros([GROUP], peaks.dtype.element_ty)
    sums = tl.zeros([GROUP, PADDED], peaks.dtype.element_ty)
    while piece < end:
        at = (size + piece) * HEADS + heads
        other = tl.load(peaks + at, is_head, other=0.0)
        higher = tl.maximum(peak, other)
        old = tl.exp(peak - finite_peak(higher))
        new = tl.exp(other - finite_peak(higher))
        peak = higher
        total = total * old + tl.load(totals + at, is_head, other=0.0) * new
        if out is not None:
            part = tl.load(spare + piece * WIDTH + cells, is_cell, other=0.0)
            sums = sums * old[:, None] + part * new[:, None]
        piece += 1

    tl.store(peaks + row * HEADS + heads, peak, is_head)
    tl.store(totals + row * HEADS + heads, total, is_head)
    if out is not None:
        tl.store(out + row * WIDTH + cells, sums / or_one(total)[:, None],
                 is_cell)


@triton.jit
def normalize(owners: tl.tensor, slots: tl.tensor, scores: tl.tensor,
              peaks: tl.tensor, totals: tl.tensor, out: tl.tensor,
              size: tl.tensor, count: tl.tensor, WIDTH: tl.constexpr,
              COLUMNS: tl.constexpr, ROWS: tl.constexpr) -> None:
    places = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    is_place = places < count
    heads = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_head = heads < WIDTH
    rows = load_index(owners, places, is_place)
    is_kept = is_place & (rows < size)
    s = load_rows(scores, places, is_kept, heads, is_head, WIDTH)
    peak = load_rows(peaks, rows, is_kept, heads, is_head, WIDTH)
    total = load_rows(totals, rows, is_kept, heads, is_head, WIDTH)
    weights = tl.exp(s - finite_peak(peak)) / or_one(total)
    if slots is not None:
        places = load_index(slots, places, is_place)
    tl.store(out + places[:, None] * WIDTH + heads[None, :],
             tl.where(is_kept[:, None], weights, 0.0),
             is_place[:, None] & is_head[None, :])
