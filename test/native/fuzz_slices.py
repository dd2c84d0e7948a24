"""The calls that make a batch, for `fuzz_core.py`."""
import array
import itertools


class Stored:
    """Some columns. The shape and the strides of each are true."""
    def __init__(self, call):
        self.call, self.size = call, 1 + call.below(6)
        self.graphs = [call.below(self.size) for _ in range(call.below(5))]
        self.columns = [self.column() for _ in range(1 + call.below(3))]
        self.words = call.structs([column[0] for column in self.columns])

    def column(self):
        call, kind = self.call, self.call.random.choice('qiB')
        slices = running(call.below(4) for _ in range(self.size))
        outer, length, inner = call.below(3), slices[-1], call.below(4)
        steps = call.random.choice([(length * inner, inner, 1),
                                    (1, outer, outer * length), (0, 0, 0)])
        address, _ = call.block([0] * outer * length * inner, kind)
        size = array.array(kind).itemsize
        words = [address, outer, length, inner, *steps, size]
        return words + call.damaged(slices), slices, outer * inner * size, size

    def ptr(self, slices):
        return running(slices[i + 1] - slices[i] for i in self.graphs)


def running(sizes):
    return list(itertools.accumulate(sizes, initial=0))


def locate_slices(call):
    stored = Stored(call)
    count, width = len(stored.graphs), len(stored.columns)
    return [
        *stored.words, *call.damaged(stored.graphs),
        *call.damaged([0] * 2 * count * width),
        *call.damaged([0] * (count + 1) * width)
    ], None  # yapf: disable


def join_slices(call):
    stored, joins = Stored(call), []
    count = len(stored.graphs)
    nodes = running(1 + call.below(3) for _ in range(count))
    for number, (_, slices, row_bytes, size) in enumerate(stored.columns):
        ends = nodes if size > 1 and call.below(2) else []
        joins.append([
            call.number(number), *call.damaged(ends), *call.damaged(ends),
            call.below(2),
            *call.damaged([0] * stored.ptr(slices)[-1] * row_bytes, 'B'),
            *call.damaged([0] * (count + 1)),
            *call.damaged([0] * count * (1 + call.below(2)))
        ])  # yapf: disable
    grouping = [
        *call.damaged(nodes), *call.damaged([0] * nodes[-1]),
        *call.damaged(nodes)
    ]  # yapf: disable
    places = [
        column[1][i + end] for i in stored.graphs for column in stored.columns
        for end in (0, 1)
    ]
    return [
        *stored.words, call.number(count), *call.damaged(places),
        *call.structs(joins), *call.structs([grouping])
    ], None  # yapf: disable


CALLS = (locate_slices, join_slices)
