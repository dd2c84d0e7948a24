r"""What the kernels share. The compiler knows each argument in capitals."""
import triton
import triton.language as tl


@triton.jit
def probe(out: tl.tensor) -> None:
    tl.store(out, 0.0)


@triton.jit
def load_index(index: tl.tensor, places: tl.tensor,
               mask: tl.tensor) -> tl.tensor:
    return tl.load(index + places, mask, other=0).to(tl.int64)


@triton.jit
def load_piece(pieces: tl.tensor, piece: tl.tensor) -> tuple:
    r"""Returns its row, its start and its end."""
    row = tl.load(pieces + 3 * piece).to(tl.int64)
    start = tl.load(pieces + 3 * piece + 1).to(tl.int64)
    return row, start, tl.load(pieces + 3 * piece + 2).to(tl.int64)


@triton.jit
def hub_at(pieces: tl.tensor, ptr: tl.tensor, size: tl.tensor,
           PIECE: tl.constexpr) -> tuple:
    r"""Returns the row and the spare pieces of the hub that begins at this
    program's spare piece. If none does, the range is empty.
    """
    first = tl.program_id(0).to(tl.int64)
    row, start, end = load_piece(pieces, size + first)
    count = (tl.load(ptr + row + 1).to(tl.int64) - start + PIECE - 1) // PIECE
    begins = (start == tl.load(ptr + row)) & (start < end)
    return row, first, first + tl.where(begins, count, 0)


@triton.jit
def store_piece(out: tl.tensor, spare: tl.tensor, piece: tl.tensor,
                size: tl.tensor, offsets: tl.tensor, values: tl.tensor,
                mask: tl.tensor, WIDTH: tl.constexpr) -> None:
    if piece < size:
        tl.store(out + piece * WIDTH + offsets, values, mask)
    else:
        tl.store(spare + (piece - size) * WIDTH + offsets, values, mask)


@triton.jit
def load_rows(table: tl.tensor, rows: tl.tensor, is_row: tl.tensor,
              columns: tl.tensor, is_column: tl.tensor,
              WIDTH: tl.constexpr) -> tl.tensor:
    return tl.load(table + rows[:, None] * WIDTH + columns[None, :],
                   is_row[:, None] & is_column[None, :], other=0.0)


@triton.jit
def load_heads(table: tl.tensor, rows: tl.tensor, is_row: tl.tensor,
               cells: tl.tensor, is_cell: tl.tensor,
               WIDTH: tl.constexpr) -> tl.tensor:
    return tl.load(table + rows[:, None, None] * WIDTH + cells[None, :, :],
                   is_row[:, None, None] & is_cell[None, :, :], other=0.0)


@triton.jit
def own_heads(HEADS: tl.constexpr, CHANNELS: tl.constexpr, GROUP: tl.constexpr,
              PADDED: tl.constexpr) -> tuple:
    r"""Returns this program's heads and their cells in a row, with masks."""
    heads = tl.program_id(1) * GROUP + tl.arange(0, GROUP)
    channels = tl.arange(0, PADDED)[None, :]
    is_cell = (heads[:, None] < HEADS) & (channels < CHANNELS)
    return heads, heads < HEADS, heads[:, None] * CHANNELS + channels, is_cell


@triton.jit
def leaky_slopes(z: tl.tensor, SLOPE: tl.constexpr) -> tl.tensor:
    return tl.where(z > 0, tl.full(z.shape, 1, z.dtype),
                    tl.full(z.shape, SLOPE, z.dtype))
