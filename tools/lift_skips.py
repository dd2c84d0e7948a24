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


def pytest_sessionstart() -> None:
    if os.environ.get('USE_EXTENSIONS') == '0':
        import torch_geometric.backend as backend
        backend.use_extensions = False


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
            item.own_markers = [
                mark for mark in item.own_markers if not (
                    mark.name == 'skipif'
                    and _EXTENSION.fullmatch(mark.kwargs.get('reason', '')))
            ]
