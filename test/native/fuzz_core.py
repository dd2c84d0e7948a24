"""Calls each entry point of the core with sound and with damaged input.

Usage: python fuzz_core.py LIBRARY CALLS

It skips the checks in Python. Only an array's address and size are always
true, since those come from the tensor. It prints how each call ended.
"""
import array
import collections
import ctypes
import json
import math
import random
import sys

import fuzz_layers
import fuzz_slices

VERSION = 3
WILD_INTEGERS = [-2**63, -2**31, -2, -1, 0, 1, 7, 40, 2**31 - 1, 2**63 - 1]
WILD_FLOATS = [math.nan, math.inf, -math.inf, -1.0, 0.0, 1e-44, 3e38, 1e300]


class Call:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.damage = self.random.choice([0, 0.03, 0.2])
        self.blocks = []

    def below(self, limit):
        return self.random.randrange(max(limit, 1))

    def number(self, value):
        is_wild = self.random.random() < self.damage
        return self.random.choice(WILD_INTEGERS) if is_wild else value

    def block(self, values, kind='q'):
        self.blocks.append(array.array(kind, list(values)))
        return list(self.blocks[-1].buffer_info())

    def damaged(self, values, kind='q'):
        values = list(values)
        if values and self.random.random() < self.damage:
            wild = WILD_FLOATS if kind in 'fd' else WILD_INTEGERS
            if kind in 'iB':
                low, high = (-2**31, 2**31) if kind == 'i' else (0, 256)
                wild = [x for x in wild if low <= x < high]
            values[self.below(len(values))] = self.random.choice(wild)
        if self.random.random() < self.damage / 4:
            values = values[:self.below(len(values))]
        return self.block(values, kind)

    def typed(self, values, kinds):
        kind = self.random.choice(kinds)
        return [*self.damaged(values, kind), array.array(kind).itemsize]

    def structs(self, rows):
        address, _ = self.block(word for row in rows for word in row)
        return [address, len(rows)]

    def graph(self, num_targets, num_sources):
        ptr, index = [0], []
        for _ in range(num_targets):
            degree = self.below(self.random.choice([2, 5, 40] * 9 + [400]))
            index += sorted(self.below(num_sources) for _ in range(degree))
            ptr.append(len(index))
        return [*self.typed(ptr, 'qi'), *self.typed(index, 'qi')], len(index)

    def weights(self, count):
        return [
            self.random.choice([0, 1e-30, 1, self.random.random()])
            for _ in range(count)
        ]

    def points(self, count, dim, kinds, offset=0):
        spots = self.random.choice([1, 3, 1000])
        return self.typed(
            (offset + self.below(spots) for _ in range(count * dim)), kinds)

    def cuts(self, count, parts):
        ptr = [0, *sorted(self.below(count) for _ in range(parts - 1)), count]
        return list(zip(ptr, ptr[1:], strict=False))

    def size(self):
        return 2500 if self.below(200) == 0 else self.below(90)


def sample(call):
    sizes = [1 + call.below(20) for _ in range(1 + call.below(3))]
    types, num_seeds = [], 0
    for size in sizes:
        seeds = [call.below(size) for _ in range(call.below(5))]
        types.append(
            [*call.damaged(seeds),
             call.number(size),
             call.number(num_seeds)])
        num_seeds += len(seeds)
    groups = num_seeds * call.below(2)

    relations = []
    for _ in range(call.below(4)):
        source, target = call.below(len(sizes)), call.below(len(sizes))
        words, count = call.graph(sizes[target], sizes[source])
        words += call.damaged(range(count * bool(groups) * call.below(2)))
        weights, mass = call.weights(count * call.below(2)), [0]
        for weight in weights:
            mass.append(mass[-1] + int(weight * 2**50) + (weight > 0))
        words += [*call.damaged(weights, 'd'), *call.damaged(mass)]
        relations.append(
            [*words,
             call.number(source),
             call.number(target),
             call.below(2)])

    hops, induced = call.below(4), call.below(2)
    words = [
        *call.structs(relations), *call.structs(types),
        *call.damaged(call.below(7) - 1 for _ in range(len(relations) * hops)),
        *call.damaged(call.below(200) for _ in range(groups)),
        call.number(hops), groups := call.number(groups), call.below(2),
        call.below(2), induced, call.below(2**62), call.number(2),
        *call.block([0] * (len(sizes) + len(relations)) * (hops + 1))
    ]  # yapf: disable
    counts = call.blocks[-1]

    def output_sizes():
        width = hops + 1
        rows = [counts[i:i + width] for i in range(0, len(counts), width)]
        for row in rows[:len(sizes)]:
            yield from (sum(row), sum(row) * (groups > 0))
        for row in rows[len(sizes):]:
            yield from [row[-1] if induced else sum(row)] * 3

    return words, output_sizes


def walk(call):
    size, count = 1 + call.below(20), call.size()
    odds = [call.random.choice([1, 0.3, 1e-100]) for _ in range(3)]
    return [
        *call.graph(size, size)[0],
        *call.damaged(call.below(size) for _ in range(count)),
        *call.damaged(odds, 'd'), call.below(2**62), call.number(2),
        *call.damaged([0] * count * (1 + call.below(40)))
    ], None  # yapf: disable


def match(call):
    size = call.below(30)
    rows, count = call.graph(size, size)
    return [
        *rows, *call.damaged(call.weights(count * call.below(2)), 'd'),
        *call.damaged(call.random.sample(range(size), size)),
        *call.damaged([0] * size)
    ], None


def find_neighbors(call):
    dim, kind = call.random.choice([1, 3, 14]), call.random.choice('fd')
    sizes, parts = [call.size(), call.size()], 1 + call.below(3)
    points = call.points(sizes[0], dim, kind)
    queries = call.points(sizes[1], dim, kind, call.random.choice([0, 1e9]))
    if call.below(2):
        queries, sizes[1] = points, sizes[0]
    cuts = zip(*(call.cuts(size, parts) for size in sizes), strict=True)
    limit = call.random.choice([0, 1, 5, 200])
    words = [
        *points, *queries, call.number(dim),
        *call.structs([[*map(call.number, a + b)] for a, b in cuts]),
        call.number(limit) if max(sizes) < 100 else limit,
        *call.damaged([call.random.choice([0, 2, 1e5, math.inf])], 'd'),
        call.below(2), call.number(2), *call.block([0, 0])
    ]  # yapf: disable
    report = call.blocks[-1]
    return words, lambda: [report[0] * 2]


def sample_farthest(call):
    dim, size = call.random.choice([1, 3, 14]), call.size()
    draws, done = [], 0
    for begin, end in call.cuts(size, 1 + call.below(3)):
        count = call.below(end - begin + 1)
        draw = [begin, end, done, done + count, call.below(end - begin)]
        draws.append([*map(call.number, draw)])
        done += count
    return [
        *call.points(size, dim, 'd'), call.number(dim), *call.structs(draws),
        call.number(2), *call.damaged([0] * done)
    ], None  # yapf: disable


def main(library, calls):
    core, endings = ctypes.CDLL(library), collections.Counter()
    for make in (sample, walk, match, find_neighbors, sample_farthest,
                 *fuzz_layers.CALLS, *fuzz_slices.CALLS):
        for seed in range(calls):
            call = Call(seed)

            def run(name, words, call=call):
                address, length = call.block(words)
                return getattr(core, f'pyg_{name}')(ctypes.c_void_p(address),
                                                    8 * length, VERSION, 0)

            words, output_sizes = make(call)
            status = run(make.__name__, words)
            if status == 0 and output_sizes is not None:
                outputs = [call.block([0] * n) for n in output_sizes()]
                assert run('take', call.structs(outputs)) == 0
            assert status < 3
            assert status == 0 or call.damage > 0, (make.__name__, seed)
            endings[f'{make.__name__} {"refused" if status else "done"}'] += 1
    print(json.dumps(endings))


if __name__ == '__main__':
    main(sys.argv[1], int(sys.argv[2]))
