from torch import Tensor


def ceil_share(ratio: float, counts: Tensor) -> Tensor:
    r"""Returns :obj:`ceil(ratio * counts)` for a ratio of at most one, as its
    decimal digits mean it: 0.6 of 25 is 15, and 0.07 of 100 is 7.
    """
    # In integers, since MPS has no float64. The factor undoes a rounding up.
    unit = 1073741824  # 2**30
    scaled = ratio * (1 - 1e-15) * unit
    high = int(scaled)
    low = max(int((scaled - high) * unit), int(ratio > 0))
    counts = counts.long()
    carry = (low * counts + unit - 1) // unit
    return (high * counts + carry + unit - 1) // unit
