r"""Finds the attributes of a dataset that one of its methods reads."""
import dis
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

_LOADS = ('LOAD_ATTR', 'LOAD_METHOD')
_HARMLESS = ('STORE_ATTR', 'LOAD_SUPER_ATTR', 'BUILD_TUPLE')
# These say where a dataset is and how it is served.
_SETTINGS = {
    'root', 'transform', 'pre_transform', 'pre_filter', 'log', 'force_reload',
    'processed_dir', 'processed_paths', 'processed_file_names', '_indices',
    '_db', '_numel', '_moved_dir'
}
_PLAIN = (bool, int, float, str, tuple, type(None))


class Reads:
    r"""Follows the methods and properties that are called on :obj:`self`."""
    def __init__(self, dataset: Any, *methods: str) -> None:
        self._dataset = dataset
        self._seen: set[str] = set()
        self.chains: set[str] = set()  # Such as 'args.window'.
        self.words: set[str] = set()  # All names and strings in the code.
        for method in methods:
            self._follow(method)

    def _follow(self, name: str) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        for cls in type(self._dataset).__mro__:  # Each may call `super()`.
            member = vars(cls).get(name)
            for wrapped in ('fget', 'func', '__func__'):
                member = getattr(member, wrapped, member)
            if inspect.isfunction(member):
                code = inspect.unwrap(member).__code__
                is_ours = cls.__module__.startswith('torch_geometric.data.')
                for inner in nested(code):
                    self._read(inner, code.co_varnames[:1], is_ours)

    def _read(self, code: CodeType, own: tuple[str, ...],
              is_ours: bool) -> None:
        if not is_ours:
            self.words.update(code.co_names,
                              (c for c in code.co_consts if type(c) is str))
        steps = instructions(code)
        for i, step in enumerate(steps[:-1]):
            if step.opname == 'LOAD_SUPER_ATTR':
                self._follow(step.argval)
            if 'LOAD_FAST' not in step.opname and step.opname != 'LOAD_DEREF':
                continue
            names = step.argval if type(
                step.argval) is tuple else (step.argval, )
            if not set(own) & set(names):
                continue
            chain = attributes_after(steps, i) if names[-1:] == own else []
            if chain:
                self._use(chain)
            elif not is_ours and steps[i + 1].opname not in _HARMLESS:
                # Whoever is given the dataset may read any of its arguments.
                self.chains.update(
                    name for name, value in vars(self._dataset).items()
                    if isinstance(value, _PLAIN) and name not in _SETTINGS)

    def _use(self, chain: list[str]) -> None:
        if chain[0] in _SETTINGS:
            return
        if chain[0] not in vars(self._dataset):
            return self._follow(chain[0])
        value, length = self._dataset, 0
        while length < len(chain) and chain[length] in fields(value):
            value, length = fields(value)[chain[length]], length + 1
        self.chains.add('.'.join(chain[:length]))


def value_of(dataset: Any, chain: str) -> Any:
    value = dataset
    for name in chain.split('.'):
        value = fields(value).get(name)
    return value


def instructions(code: CodeType) -> list[dis.Instruction]:
    return [
        s for s in dis.get_instructions(code) if s.opname != 'EXTENDED_ARG'
    ]


def attributes_after(steps: list[dis.Instruction], place: int) -> list[str]:
    rest = itertools.islice(steps, place + 1, None)
    loads = itertools.takewhile(lambda step: step.opname in _LOADS, rest)
    return [step.argval for step in loads]


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def fields(value: Any) -> Any:
    own = getattr(value, '__dict__', {})
    if isinstance(value, dict) and type(value) is not dict:  # A config.
        return {**own, **value}
    return own
