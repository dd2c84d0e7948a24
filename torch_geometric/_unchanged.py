r"""Proves that the code which a fast path skips is the code that it mirrors.

That is each method which it stands for, and all that those call by name: other
methods, functions of their modules, and functions of PyTorch. A function is
the original if it was defined in this package, under the name that it is
found by. A proof is kept until one of the names that it read is bound anew.
"""
import operator
import re
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from torch_geometric._torch import constant_when_compiled, has_hooks

_PACKAGE = 'torch_geometric'
_GENERATED = re.compile(r'_(propagate|edge_updater)(_[0-9a-f]{8})*$')
# They choose among paths, and the caller names the steps of the one it skips.
_BRANCHING = ('propagate', 'edge_updater')
_PRIVATE = tuple(f'{_PACKAGE}.{name}'
                 for name in ('_ops.', '_torch.', '_lookup', '_export',
                              '_precision', '_validation',
                              'data._molecule_note', 'nn.conv.fusion.'))
_MAX_PROOFS = 1024
_CODE = operator.attrgetter('__code__')


def why_replaced(instance: Any, owner: type, names: tuple[str, ...],
                 caller: str = '') -> str | None:
    r"""Says why these methods may not do what those of :obj:`owner` were
    written to do. :obj:`caller` names a method of :obj:`owner` that is running
    and whose remaining steps are skipped, so an override does no harm.
    """
    reason, methods = _verdict(type(instance), owner, names, caller)
    for name in methods:
        if name in instance.__dict__:
            return f'overrides `{name}`'
    return reason or None


def why_class_differs(cls: type, names: tuple[str, ...]) -> str | None:
    return _verdict(cls, cls, names, '')[0] or None


def calls_originals(function: Callable) -> bool:
    r"""Whether a function, and all that it calls, is this package's own."""
    return type(function) is FunctionType and not _verdict(
        function, object, (), '')[0]


def is_unchanged(module: Any, cls: Any) -> bool:
    r"""Whether a call of it does what :obj:`cls` does, and no hook sees it."""
    return (type(module) is cls and not has_hooks(module)
            and why_replaced(module, cls, ('__call__', 'forward')) is None)


@constant_when_compiled
def _verdict(*key: Any) -> tuple[str, tuple[str, ...]]:
    proof = PROOFS.get(key)
    if proof is None or not proof.holds():
        if len(PROOFS) >= _MAX_PROOFS:
            PROOFS.clear()
        proof = PROOFS[key] = Proof(*key)
    return proof.verdict


class _Replaced(Exception):
    pass


class Proof:
    def __init__(self, cls: Any, owner: type, names: tuple[str, ...],
                 caller: str) -> None:
        self._cls, self._owner = cls, owner
        self._bindings: dict[int, tuple[Any, set[str]]] = {}
        self._compiled: list[FunctionType] = []
        self._methods: list[str] = []
        self.functions: list[FunctionType] = []  # Those that are mirrored.
        reason = ''
        try:
            if type(cls) is FunctionType and not self._follow(
                    cls, cls.__name__, False):
                raise _Replaced(f'calls a replaced `{cls.__name__}`')
            for name in names:
                self._check_method(name, cls)
            if caller:
                self._check_method(caller, owner)
        except _Replaced as error:
            reason = str(error)
        self.verdict = reason, tuple(n for n in self._methods if n != caller)
        self._readers = [*self._make_readers()]
        self._found = self._read_all()

    def holds(self) -> bool:
        try:
            return self._read_all() == self._found
        except KeyError:
            return False

    def _make_readers(self) -> Iterator[tuple[Callable, Any]]:
        r"""Small graphs ask often, so one call reads all names of a scope."""
        for scope, names in self._bindings.values():
            if present := [name for name in names if name in scope]:
                yield operator.itemgetter(*present), scope
            if absent := [name for name in names if name not in scope]:
                yield scope.keys().isdisjoint, absent

    def _read_all(self) -> list:
        found = [*map(_CODE, self._compiled)]
        for read, x in self._readers:
            found.append(read(x))
        return found

    def _read(self, holder: Any, name: str) -> Any:
        scope = holder if type(holder) is dict else vars(holder)
        self._bindings.setdefault(id(holder), (scope, set()))[1].add(name)
        return scope.get(name)

    def _check_method(self, name: str, cls: type) -> None:
        if name in self._methods:
            return
        self._methods.append(name)
        for holder in cls.__mro__:
            if (value := self._read(holder, name)) is None:
                continue
            # A class method, a static one or a property holds a function.
            function = getattr(value, '__func__',
                               getattr(value, 'fget', value))
            if _is_generated(function, name):
                return self._check_callees(function, True)
            if holder not in self._owner.__mro__ or not (self._follow(
                    function, f'{holder.__name__}.{name}', True)):
                raise _Replaced(f'overrides `{name}`')
            return

    def _follow(self, value: Any, name: str, is_method: bool) -> bool:
        r"""Returns whether it is the original, and checks what it calls."""
        if _is_of_pytorch(value):
            return name == 'Module.__call__' or name == _name(value, is_method)
        if not _is_own(value):
            return False
        if value not in self._compiled:
            self._compiled.append(value)
        if hasattr(value, '__wrapped__'):  # By a decorator of this package.
            self._check_callees(value, False)
            return self._follow(value.__wrapped__, name, is_method)
        if (_name(value, is_method) != name
                or value.__code__.co_name != value.__name__):
            return False
        if value not in self.functions:
            self.functions.append(value)
            self._check_callees(value, is_method)
        return True

    def _check_callees(self, function: FunctionType, is_method: bool) -> None:
        scope, names = function.__globals__, [*_names_in(function.__code__)]
        is_method = is_method and function.__name__ not in _BRANCHING
        for name in names:
            if is_method and any(
                    _is_function(vars(cls).get(name))
                    for cls in self._owner.__mro__
                    if cls.__module__.startswith(f'{_PACKAGE}.')):
                self._check_method(name, self._cls)
            value = scope.get(name)
            if isinstance(value, ModuleType):
                self._read(scope, name)
                if value.__name__ in ('torch', 'torch.nn.functional'):
                    self._check_pytorch(value, names)
            elif _is_function(value):
                self._read(scope, name)
                if not (_is_private(value, name) or _is_generated(value, name)
                        or self._follow(value, name, False)):
                    raise _Replaced(f'calls a replaced `{name}`')

    def _check_pytorch(self, module: ModuleType, names: list[str]) -> None:
        for name in names:
            if not _is_function(vars(module).get(name)):
                continue
            value = self._read(vars(module), name)
            if not (_is_of_pytorch(value) or _is_own(value)):
                raise _Replaced(f'calls a replaced `{module.__name__}.{name}`')


PROOFS: dict[tuple, Proof] = {}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_function(value: Any) -> bool:
    r"""Classes and type hints can be called too."""
    return (callable(value) and not isinstance(value, type)
            and type(value).__module__ != 'typing')


def _home(value: Any) -> str:
    r"""Unlike :obj:`__module__`, a decorator does not copy this."""
    is_plain = type(value) is FunctionType
    return value.__globals__.get('__name__', '') if is_plain else ''


def _name(value: Any, is_method: bool) -> str:
    return value.__qualname__ if is_method else value.__name__


def _is_of_pytorch(value: Any) -> bool:
    return (isinstance(value, type(len))
            or _home(value).partition('.')[0] == 'torch')


def _is_own(value: Any) -> bool:
    return _home(value).partition('.')[0] == _PACKAGE


def _is_generated(value: Any, name: str) -> bool:
    return bool(_GENERATED.search(_home(value))) and value.__name__ == name


def _is_private(value: Any, name: str) -> bool:
    r"""Whether it is a kernel or a check, whose insides no script replaces."""
    return (_home(value).startswith(_PRIVATE) and value.__name__ == name
            and not hasattr(value, '__wrapped__'))
