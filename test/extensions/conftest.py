import pytest


@pytest.fixture
def built_in():
    import torch_scatter

    if not hasattr(torch_scatter, 'is_built_in'):
        pytest.skip('a real one is in use: see test_against_real.py')
