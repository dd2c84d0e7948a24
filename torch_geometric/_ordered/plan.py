r"""Plans: what the ordered kernels need to know about an index."""
import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


class Injection(NamedTuple):
    r"""Moves each row to at most one place, so its backward adds nothing.

    An entry that equals the length of the other side stands for no row.
    """
    source: Tensor  # The input row of each output row.
    target: Tensor  # The output row of each input row.


class Buckets(NamedTuple):
    r"""The groups, each padded to the next power of two and sorted by that."""
    shapes: list[tuple[int, int]]  # The number of groups, and their width.
    pad: Injection  # From elements to the slots of all buckets.
    unsort: Injection  # From the buckets' rows to all groups.


@dataclass(frozen=True, eq=False)
class Plan:
    r"""The stable sort of an index into groups."""
    index: Tensor  # A copy: the caller may edit theirs.
    order: Tensor  # The elements, by group.
    ptr: Tensor  # Where each group starts in `order`, and the last one ends.

    @classmethod
    def build(cls, index: Tensor, size: int) -> 'Plan':
        with torch.inference_mode(False):  # Training may reuse it.
            index = index.clone()
            groups, order = index.sort(stable=True)
            # A row pointer would drop a bad index in silence.
            for end in groups[:1].tolist() + groups[-1:].tolist():
                if not 0 <= end < size:
                    raise RuntimeError(
                        f"index {end} is out of bounds for an output of size "
                        f"{size}. Each index must lie in [0, {size})")
            starts = torch.arange(size + 1, dtype=index.dtype,
                                  device=index.device)
            return cls(index, order, torch.searchsorted(groups, starts))

    @property
    def size(self) -> int:
        return self.ptr.numel() - 1

    @property
    def max_bytes(self) -> int:
        r"""The most memory that it can hold, buckets included."""
        return 8 * (5 * self.index.numel() + 3 * self.ptr.numel())

    @functools.cached_property
    def buckets(self) -> Buckets:
        with torch.inference_mode(False):
            return self._build_buckets()

    def _build_buckets(self) -> Buckets:
        num_elements, count = self.index.numel(), self.ptr.diff()
        shapes, members, slots = [], [], []
        for power in range((int(count.max()) - 1).bit_length() + 1):
            width = 2**power
            groups = ((count > width // 2) & (count <= width)).nonzero()
            if groups.numel() == 0:
                continue
            rank = torch.arange(width, device=count.device)
            place = (self.ptr[groups] + rank).clamp_(max=num_elements - 1)
            elements = self.order[place]
            elements.masked_fill_(rank >= count[groups], num_elements)
            shapes.append((groups.numel(), width))
            members.append(groups.view(-1))
            slots.append(elements.view(-1))

        slot, member = torch.cat(slots), torch.cat(members)
        return Buckets(shapes, Injection(slot, _invert(slot, num_elements)),
                       Injection(_invert(member, self.size), member))


def _invert(mapping: Tensor, size: int) -> Tensor:
    places = (mapping < size).nonzero().view(-1)
    inverse = mapping.new_full((size, ), mapping.numel())
    inverse[mapping[places]] = places
    return inverse
