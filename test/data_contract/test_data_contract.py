"""Holds each transform, loader and method of a graph to the contract."""
import pytest
from data_table import PAGE, render
from hypothesis import given, settings
from hypothesis import strategies as st
from loader_samples import SAMPLES as LOADERS
from method_samples import SAMPLES as METHODS
from method_samples import UNSAMPLED as OTHER_METHODS
from transform_samples import SAMPLES as TRANSFORMS
from transform_samples import UNSAMPLED as OTHER_TRANSFORMS

import torch_geometric.transforms
from pyg_stable.checks.transform.checks import CHECKS, applies, run_check
from pyg_stable.checks.transform.graphs import SHAPES, Shape
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

SAMPLES = TRANSFORMS | METHODS | LOADERS

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')


def names(samples):
    return {name.split(' ')[0] for name in samples}


def test_each_public_transform_has_a_sample_or_a_reason():
    assert set(torch_geometric.transforms.__all__) == (names(TRANSFORMS)
                                                       | set(OTHER_TRANSFORMS))
    assert names(TRANSFORMS).isdisjoint(OTHER_TRANSFORMS)


@pytest.mark.parametrize('cls', [Data, HeteroData, TemporalData, Batch])
def test_each_public_method_has_a_sample_or_a_reason(cls):
    public = {
        name
        for name in dir(cls)
        if not name.startswith('_') and callable(getattr(cls, name))
    }
    excused = set(' '.join(OTHER_METHODS.values()).split())
    if cls is TemporalData:  # See `test_event_contract.py`.
        excused |= {'sort_by_time', 'snapshot', 'up_to', 'clone'}
        excused |= {'sort', 'coalesce'}  # Events have no `edge_index`.
    assert public - excused == {
        name.partition('.')[2]
        for name in names(METHODS) if name.startswith(f'{cls.__name__}.')
    }


def test_the_page_is_current():
    assert PAGE.read_text() == render(), "Run 'make contract-table'"


def test_each_exemption_names_a_check_or_a_case():
    for subject in SAMPLES.values():
        assert subject.exempt.keys() <= {*CHECKS, *SHAPES}


@pytest.mark.parametrize('name', SAMPLES)
def test_named_graphs(name):
    errors = {
        f'{check}/{case}': error
        for check in CHECKS
        for case, error in run_check(SAMPLES[name], check).items() if error
    }
    if errors:
        lines = [f'{case}: {error}' for case, error in errors.items()]
        raise AssertionError('\n'.join(lines)) from next(iter(errors.values()))


@st.composite
def shapes(draw, exempt):
    count = draw(st.integers(4 if 'one node' in exempt else 1, 7))
    node = st.integers(0, count - 1)
    pair = st.tuples(node, node)
    edges = draw(
        st.lists(pair, min_size=8 * ('no edges' in exempt),
                 max_size=12).filter(lambda edges: len(edges) != count or
                                     'as many edges as nodes' not in exempt))
    faces = st.lists(
        st.permutations(range(count)).map(lambda p: p[:3]), min_size='one node'
        in exempt, max_size=4)
    return Shape(count, edges,
                 draw(faces) if count > 2 else [],
                 draw(st.lists(pair, max_size=4)))


@pytest.mark.parametrize('name', SAMPLES)
@settings(derandomize=True, database=None, deadline=None, max_examples=8)
@given(source=st.data())
def test_generated_graphs(name, source):
    subject = SAMPLES[name]
    shape = source.draw(shapes(subject.exempt))
    for check, run in CHECKS.items():
        if applies(subject, check):
            run(subject, shape)
