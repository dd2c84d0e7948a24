import pytest
import torch

from torch_geometric import _ops, backend
from torch_geometric._ops.dispatch import backends
from torch_geometric._ops.segment.reduce import count_rows, sum_rows
from torch_geometric._ops.sparse.index import ScatterIndex

GROUPS = ScatterIndex(torch.tensor([1, 1, 0]), 2)


@pytest.fixture
def add_backend(tmp_path, monkeypatch):
    """All that a new backend takes: a folder, and a line in the table."""
    def add(source):
        folder = tmp_path / tmp_path.name
        folder.mkdir()
        (folder / '__init__.py').write_text(source)
        (folder / 'reduce.py').write_text('from . import sum_rows')
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(backends, 'BACKENDS', {
            'own': backends.Backend(folder.name),
            **backends.BACKENDS
        })

    return add


DOUBLING = """
def why_refused(call):
    return None if call.arguments['rows'].itemsize == 4 else 'it takes float32'

def sum_rows(groups, rows):
    return rows.new_zeros(groups.size, 1).index_add_(0, groups.index, 2 * rows)
"""


def choice(function):
    notes = []
    with _ops.listen(notes.append):
        out = function()
    note, = notes
    return out.view(-1).tolist(), note.taken, note.refused.get('own')


@pytest.mark.parametrize('kernels', [None, 'own'])
def test_what_a_back_end_refuses_goes_to_the_next(add_backend, monkeypatch,
                                                  kernels):
    add_backend(DOUBLING)
    monkeypatch.setattr(backend, 'kernels', kernels)
    x = torch.ones(3, 1)
    assert choice(lambda: sum_rows(GROUPS, x)) == ([2, 4], 'own', None)
    taken = 'reference' if kernels else _ops.installed_backends('sum_rows')[1]
    assert choice(lambda: sum_rows(GROUPS, x.double())) == ([1, 2], taken,
                                                            'it takes float32')
    assert choice(lambda: count_rows(GROUPS)) == ([
        1, 2
    ], 'reference', "it has no kernel for 'count_rows'")
    assert _ops.installed_backends()[0] == 'own'


def test_the_reference_can_be_asked_for(add_backend, monkeypatch):
    add_backend(DOUBLING)
    monkeypatch.setattr(backend, 'kernels', 'reference')
    assert choice(lambda: sum_rows(GROUPS, torch.ones(3, 1))) == ([
        1, 2
    ], 'reference', "'backend.kernels' is 'reference'")


def test_a_missing_back_end_is_an_error_only_if_it_is_named(
        add_backend, monkeypatch):
    add_backend('import a_missing_compiler')
    assert count_rows(GROUPS).tolist() == [1, 2]
    monkeypatch.setattr(backend, 'kernels', 'own')
    with pytest.raises(ImportError,
                       match="'own'.*not installed.*a_missing_compiler.*None"):
        count_rows(GROUPS)


@pytest.mark.parametrize('kernels', ['cuda', True, ['native']])
def test_an_unknown_name_lists_the_known_ones(monkeypatch, kernels):
    monkeypatch.setattr(backend, 'kernels', kernels)
    with pytest.raises(ValueError, match="'native', 'reference', 'triton'"):
        count_rows(GROUPS)
