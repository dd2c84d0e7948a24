r"""Names the copy of a module that belongs to a node or edge type."""
import hashlib
import keyword
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch

Key = str | tuple[str, str, str]

_RESERVED = {*dir(torch.nn.ModuleDict()), *keyword.kwlist}


def module_names(keys: Iterable[Key]) -> dict[Key, str]:
    r"""Returns distinct names that are safe in generated code."""
    plain = {key: _plain(key) for key in keys}
    count = Counter(plain.values())
    return {
        key: name if count[name] == 1 and _is_safe(name) else _escaped(key)
        for key, name in plain.items()
    }


def find_name(modules: Any, key: Key) -> Any:
    r"""Returns the key of a type in a :class:`ModuleDict`, if it has one."""
    joined = key if isinstance(key, str) else '__'.join(key)
    names = (_escaped(key), key, joined, _plain(key))
    return next((name for name in names if name in modules), None)


def _plain(key: Key) -> str:
    return re.sub('[ :-]', '_',
                  key if isinstance(key, str) else '__'.join(key))


def _is_safe(name: str) -> bool:
    return bool(re.fullmatch(r'\w+', name, re.ASCII)) and name not in _RESERVED


def _escaped(key: Key) -> str:
    parts = [key] if isinstance(key, str) else key
    text = ''.join(f'{len(part)}:{part}' for part in parts)
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    return re.sub(r'\W', '_', _plain(key), flags=re.ASCII) + f'_{digest}'
