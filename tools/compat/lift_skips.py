"""A pytest plugin: runs those of upstream's tests that ask for an extension.

It is copied beside the tests, so it imports nothing of these tools.
"""
import os
import re
from collections.abc import Iterator
from typing import Any

import pytest
import torch

_EXTENSION = re.compile(r"Packages? \{?('?(pyg_lib|torch_sparse)'?(, )?)+\}? "
                        r"not found|.*'pyg-lib.*")
# The deprecated `distributed` package calls the extension itself.
_OUTSIDE = 'test/distributed/'
_IS_LIFTED = pytest.StashKey[bool]()


@pytest.fixture(autouse=True)
def built_in_code(request: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    """A test that asks for one extension must not get the other."""
    if (request.node.stash.get(_IS_LIFTED, False)
            or os.environ.get('USE_EXTENSIONS') == '0'):
        monkeypatch.setattr('torch_geometric.backend.use_extensions', False)


@pytest.fixture(autouse=True)
def two_threads_where_needed(request: Any) -> Iterator[None]:
    before = torch.get_num_threads()
    if request.node.name == 'test_multithreading_neighbor_loader':
        torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def pytest_collection_modifyitems(items: list[Any]) -> None:
    for item in items:
        if not item.nodeid.startswith(_OUTSIDE):
            kept = [m for m in item.own_markers if not _lacks_extension(m)]
            item.stash[_IS_LIFTED] = len(kept) < len(item.own_markers)
            item.own_markers = kept


def _lacks_extension(mark: pytest.Mark) -> bool:
    return bool(mark.name == 'skipif' and any(mark.args)
                and _EXTENSION.fullmatch(mark.kwargs.get('reason', '')))
