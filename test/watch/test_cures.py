import shlex
import sys

import pytest

import torch_geometric
from pyg_stable.doctor.problems import EXTENSIONS, find_problems

ABSENT, PRESENT = {'installed': False}, {'installed': True}
BROKEN = dict(PRESENT, error='OSError: undefined symbol: _ZN3c10')


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr('platform.machine', lambda: 'x86_64')
    monkeypatch.setattr(
        'pyg_stable.doctor.cures.sys',
        type(
            'sys', (), {
                'platform': 'linux',
                'version_info': (3, 12),
                'executable': sys.executable
            }))


def cures(torch, **others):
    torch = dict(PRESENT, cuda=None, architectures=[], gpus=[]) | torch
    packages = dict.fromkeys(EXTENSIONS, ABSENT) | {
        'torch': torch,
        'torch_geometric': dict(PRESENT, path=torch_geometric.__file__),
    }
    return [found.cure for found in find_problems(packages | others)]


@pytest.mark.parametrize('card, built, scatter, expected', [
    ((8, 9), ['sm_86'], '2.1.2+pt25cu124', None),
    ((12, 0), ['sm_90', 'compute_90'], '2.1.2', None),
    ((12, 0), ['sm_86', 'sm_90'], '2.1.2', 'a newer CUDA than 12.4'),
    ((6, 1), ['sm_86', 'sm_90'], '2.1.2', 'an older CUDA than 12.4'),
    ((8, 6), ['sm_86'], '2.1.2+pt24cu124', 'torch-2.5.0+cu124'),
    ((8, 6), ['sm_86'], '2.1.2+pt25cpu', 'torch-2.5.0+cu124'),
])
def test_cards_and_builds(card, built, scatter, expected):
    torch = dict(version='2.5.1', cuda='12.4', architectures=built, gpus=[{
        'name':
        'card',
        'capability':
        card
    }])
    found = cures(torch, torch_scatter=dict(PRESENT, version=scatter))
    assert [expected in cure for cure in found] == [True] * bool(expected)


@pytest.mark.parametrize('torch', [
    dict(version='2.16.0+cu132', cuda='13.2'),
    dict(version='2.13.0+cpu'),
    dict(version='2.12.0+cu128', cuda='12.8'),
    dict(version='2.9.0+rocm6.4'),
    dict(version='2.9.0.dev20250801+cpu'),
    dict(version='2.7.1', installer='conda'),
])
def test_no_wheel_is_named_that_does_not_exist(torch):
    cure, = cures(torch, torch_scatter=BROKEN)
    assert 'http' not in cure and 'uninstall --yes torch-scatter' in cure


def test_nor_one_for_a_python_that_came_later(monkeypatch):
    monkeypatch.setattr('pyg_stable.doctor.cures.sys.version_info', (3, 15))
    cure, = cures(dict(version='2.12.0+cpu'), torch_scatter=BROKEN)
    assert 'http' not in cure


def test_each_broken_extension_gets_its_own_cure():
    first, second = cures(dict(version='2.13.0'), torch_scatter=BROKEN,
                          torch_sparse=BROKEN)
    assert first.endswith('uninstall --yes torch-scatter')
    assert second.endswith('uninstall --yes torch-sparse')
    cure, = cures(dict(version='2.12.0'), torch_sparse=BROKEN)
    assert '--no-index torch-sparse' in cure


@pytest.mark.parametrize('version, index', [
    ('2.7.1+cpu', None),
    ('2.8.0+cpu', 'torch-2.8.0+cpu'),
    ('2.16.0+cpu', None),
])
def test_an_old_pyg_lib_is_sent_only_to_a_newer_one(version, index):
    cure, = cures(dict(version=version), pyg_lib=dict(PRESENT, version='0.4.0',
                                                      lacks=['knn']))
    assert (index or 'uninstall --yes pyg-lib') in cure
    assert ('http' in cure) == bool(index)


def test_a_path_of_the_users_stays_text(monkeypatch, tmp_path):
    other = "/it's $HOME"
    monkeypatch.setenv('PYTHONPATH', f'{tmp_path}:{other}')
    shadow = dict(PRESENT,
                  path=str(tmp_path / 'torch_geometric' / '__init__.py'))
    cure, = cures(dict(version='2.13.0'), torch_geometric=shadow)
    assert shlex.split(cure) == ['export', f'PYTHONPATH={other}']
