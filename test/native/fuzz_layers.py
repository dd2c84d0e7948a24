"""The calls of the layers' entry points, for `fuzz_core.py`."""
import array


class Layer:
    """A graph and its tables. A table's shape is true, but may not fit."""
    def __init__(self, call):
        self.call, self.kind = call, call.random.choice('ffd')
        self.sources, self.targets = 1 + call.below(12), 1 + call.below(12)
        self.heads = call.random.choice([1, 2, 4, 5])
        self.width = self.heads * call.random.choice([1, 3, 8, 16, 32, 35])
        self.depth = call.random.choice([1, 9])
        count = call.below(call.random.choice([3, 40, 300]))
        self.edges = [(call.below(self.sources), call.below(self.targets), i)
                      for i in range(count)]
        self.slots = count + call.below(3)

    def adjacency(self, own):
        sizes, call = (self.sources, self.targets), self.call
        ptr, entries = [0], []
        for node in range(sizes[own]):
            for edge in self.edges:
                entries += [edge[1 - own], edge[2]] * (edge[own] == node)
            ptr.append(len(entries) // 2)
        entries += [0] * (2 * self.slots - len(entries))
        address, size = call.damaged(entries, 'i')
        return [
            *call.damaged(ptr, 'i'), address, size // 2,
            call.number(sizes[1 - own])
        ]

    def table(self, rows, width, is_given=True):
        call, kind = self.call, self.kind
        if call.random.random() < call.damage / 4:
            rows, width, kind, is_given = call.random.choice([
                (max(rows - 1, 0), width, kind, True),
                (rows, width - 1, kind, True),
                (rows, width, 'f', True),
                (rows, width, kind, not is_given),
            ])
        if not is_given:
            return [0, 0, 0, 0]
        seven = array.array(kind, [call.random.gauss(0, 3) for _ in range(7)])
        values = (seven * (rows * width // 7 + 1))[:rows * width]
        call.blocks.append(values)
        return [values.buffer_info()[0], rows, width, values.itemsize]

    def at_sources(self, is_given=True):
        return self.table(self.sources, self.width, is_given)

    def at_targets(self, is_given=True):
        return self.table(self.targets, self.width, is_given)

    def by_head(self, is_given=True):
        return self.table(self.slots, self.heads, is_given)

    def maybe(self):
        return bool(self.call.below(2))


def sort_edges(call):
    size, others, count = 1 + call.below(20), 1 + call.below(20), call.size()
    has_loops = call.below(2)
    address, length = call.damaged(
        [0] * 2 * (count + has_loops * min(size, others)), 'i')
    return [
        *call.typed((call.below(size) for _ in range(count)), 'qi'),
        *call.typed((call.below(others) for _ in range(count)), 'qi'),
        call.number(others), has_loops, *call.damaged([0] * (size + 1), 'i'),
        address, length // 2, call.number(2)
    ], None  # yapf: disable


def transpose(call):
    g = Layer(call)
    return [*g.adjacency(1), *g.adjacency(0)[:4], call.number(2)], None


def neighbor_sum(call):
    g, divisors = Layer(call), call.random.choice([(0, 0), (0, 1), (1, 0)])
    size = g.sources if divisors[0] else g.targets
    if g.sources == g.targets:
        divisors = (2, 2)
    return [
        *g.adjacency(1), *g.at_sources(), *g.by_head(g.maybe()),
        call.number(g.heads), *call.damaged(range(size + 1), 'i'),
        *map(call.number, divisors), call.number(2), *g.at_targets()
    ], None  # yapf: disable


def edge_dot(call):
    g = Layer(call)
    return [
        *g.adjacency(1), *g.at_sources(), *g.at_targets(), call.number(2),
        *g.by_head()
    ], None  # yapf: disable


def add_rows(call):
    g = Layer(call)
    count, is_picked = len(g.edges), g.maybe()
    picks = call.typed((edge[0] for edge in g.edges), 'qi')
    return [
        *call.typed((edge[1] for edge in g.edges), 'qi'),
        *(picks if is_picked else [0, 0, 0]),
        *g.table(g.sources if is_picked else count, g.width),
        *g.table(count, 1, g.maybe()), call.number(call.below(2 + is_picked)),
        call.below(2), call.number(2), *g.at_targets()
    ], None  # yapf: disable


def gather_rows(call):
    g = Layer(call)
    return [
        *call.typed((edge[0] for edge in g.edges), 'qi'), *g.at_sources(),
        call.number(2), *g.table(len(g.edges), g.width)
    ], None  # yapf: disable


def dropout(call):
    g = Layer(call)
    used = call.below(1000 if call.damage else 625)
    return [
        *call.damaged([*range(624), used], 'q'),
        call.number(2**52), *g.table(1, 1), *g.table(len(g.edges) * 20, 1)
    ], None  # yapf: disable


def first_extremes(call):
    g = Layer(call)
    count, is_picked = len(g.edges), g.maybe()
    picks = call.typed((edge[0] for edge in g.edges), 'qi')
    return [
        *call.typed((edge[1] for edge in g.edges), 'qi'),
        *(picks if is_picked else [0, 0, 0]),
        *g.table(g.sources if is_picked else count, g.width),
        *g.table(count, 1, g.maybe()), call.below(2), call.number(2),
        *g.at_targets(), *call.block([0] * g.targets * g.width)
    ], None  # yapf: disable


def _unsorted(g):
    call, count = g.call, len(g.edges)
    ends = [edge[end] for end in (0, 1) for edge in g.edges]
    has_root = g.sources == g.targets or call.random.random() < call.damage
    return [
        *call.typed(ends, 'qi'), call.number(0),
        *call.damaged([0, 1] * (count * g.width // 2 * g.maybe())
                      if count % 2 == 0 else [], 'B'),
        *call.damaged([1.5] * has_root, 'd'), call.number(2),
        *g.table(count, 1, g.maybe()), *g.table(count, g.width)
    ]  # yapf: disable


def shifted_sum(call):
    g = Layer(call)
    return [
        *_unsorted(g), *g.at_sources(),
        *g.table(len(g.edges), g.width, g.maybe()), *g.at_targets(),
        call.below(2)
    ], None  # yapf: disable


def shifted_sum_grads(call):
    g = Layer(call)
    return [
        *_unsorted(g), *g.at_targets(), *g.at_sources(),
        *g.table(len(g.edges), g.width, g.maybe()),
        *g.table(len(g.edges), 1, g.maybe())
    ], None  # yapf: disable


def _groups(g):
    index = g.call.typed((edge[1] for edge in g.edges), 'qi')
    return [*index, g.call.number(g.targets), g.call.number(2)]


def _rows(g, is_given=True):
    return g.table(len(g.edges), g.width, is_given)


def _bytes(g):
    return g.call.damaged([1] * len(g.edges) * g.width, 'B')


def group_moments(call):
    g = Layer(call)
    return [
        *_groups(g), *_rows(g), *g.table(g.targets, 1), *g.at_targets(),
        *g.at_targets(), *_rows(g, g.maybe())
    ], None  # yapf: disable


def scale_rows(call):
    g = Layer(call)
    has_others = g.maybe()
    return [
        *_groups(g), *_rows(g), *g.at_targets(g.maybe()), *g.at_targets(),
        *g.at_targets(g.maybe()), *_rows(g, has_others), *_rows(g),
        *_rows(g, g.maybe()), *g.at_targets(has_others),
        *g.at_targets(has_others)
    ], None  # yapf: disable


def group_extremes(call):
    g = Layer(call)
    return [
        *_groups(g), call.below(2), *_bytes(g), *_rows(g), *g.at_targets(),
        *g.at_targets()
    ], None  # yapf: disable


def give_to_winners(call):
    g = Layer(call)
    return [*_groups(g), *_bytes(g), *g.at_targets(), *_rows(g)], None


def softmax(call):
    g = Layer(call)
    is_backward = g.maybe()
    return [
        *g.adjacency(1), *g.by_head(not is_backward or g.maybe()),
        *g.by_head(is_backward), *g.by_head(is_backward),
        *call.damaged([0.2], 'd'), call.number(2), *g.by_head()
    ], None  # yapf: disable


def _attention(call):
    """Returns the inputs, and a function that makes tables of their shapes."""
    g, score = Layer(call), call.below(3)
    has_query = score > 0 or g.sources != g.targets
    has_features = g.maybe()

    def tables():
        return [
            *g.at_sources(), *g.at_sources(score == 2),
            *g.at_targets(has_query),
            *g.table(1 + (score == 0), g.width, score < 2),
            *g.table(g.slots, g.depth if score else g.heads, has_features),
            *g.table(g.depth, g.width, has_features and score > 0)
        ]  # yapf: disable

    return g, tables, [
        *g.adjacency(1), call.number(score), call.number(g.heads), *tables(),
        *g.by_head(g.maybe()), *call.damaged([0.2], 'd'), call.below(2),
        call.number(2)
    ]  # yapf: disable


def attend(call):
    g, _, inputs = _attention(call)
    return [*inputs, *g.at_targets(), *g.by_head()], None


def attend_grads(call):
    g, tables, inputs = _attention(call)
    return [
        *inputs, *g.adjacency(0), *g.by_head(), *g.at_targets(),
        *g.by_head(g.maybe()), *g.table(g.slots, 2 * g.heads), *tables()
    ], None  # yapf: disable


def _messages(call):
    g = Layer(call)
    kinds = [call.below(7) for _ in range(1 + call.below(3))]
    has_weight, has_features, is_projected = g.maybe(), g.maybe(), g.maybe()

    def tables():
        return [
            *g.at_sources(), *g.table(g.slots, 1, has_weight),
            *g.table(g.slots, g.depth if is_projected else g.width,
                     has_features),
            *g.table(g.depth, g.width, has_features and is_projected),
            *g.table(1, g.width, max(kinds) >= 5)
        ]  # yapf: disable

    return g, kinds, tables, [
        *g.adjacency(1), *tables(), call.below(2), *call.damaged(kinds),
        call.number(2)
    ]  # yapf: disable


def reduce_messages(call):
    g, kinds, _, inputs = _messages(call)
    return [*inputs, *g.table(len(kinds) * g.targets, g.width)], None


def reduce_messages_grads(call):
    g, kinds, tables, inputs = _messages(call)
    rows = sum([1, 1, 2, 2, 2, 3, 3][kind] for kind in kinds)
    return [
        *inputs, *g.adjacency(0), *g.table(len(kinds) * g.targets, g.width),
        *g.table(g.targets, rows * g.width), *tables()
    ], None  # yapf: disable


CALLS = (sort_edges, transpose, neighbor_sum, edge_dot, add_rows, softmax,
         gather_rows, first_extremes, attend, attend_grads, reduce_messages,
         reduce_messages_grads, shifted_sum, shifted_sum_grads, dropout,
         group_moments, scale_rows, group_extremes, give_to_winners)
