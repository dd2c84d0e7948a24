"""A pytest plugin for upstream's tests.

It is copied beside them, so it imports nothing of these tools.
"""
from collections.abc import Iterator
from typing import Any

import pytest
import torch


@pytest.fixture(autouse=True)
def two_threads_where_needed(request: Any) -> Iterator[None]:
    before = torch.get_num_threads()
    if request.node.name == 'test_multithreading_neighbor_loader':
        torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
