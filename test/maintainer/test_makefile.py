import os
import re
import subprocess
from pathlib import Path

import pytest

MAKEFILE = Path(__file__).parents[2] / 'Makefile'
TARGETS = re.findall(r'^([a-z-]+):.*## ', MAKEFILE.read_text(), re.MULTILINE)
NEED_STOCK = {
    'bench', 'bench-large', 'gpu-check', 'check-upstream', 'compat',
    'compat-examples'
}


def environments(*args):
    """The environments that a command would use."""
    # Without the variables of the `make` that runs these tests.
    commands = subprocess.check_output(
        ['make', '--dry-run', '--always-make', 'CONDA=conda', *args],
        cwd=MAKEFILE.parent, env={'PATH': os.environ['PATH']}, text=True)
    return set(re.findall(r'(\.venv[\w-]*)/bin/', commands))


@pytest.mark.parametrize('target',
                         sorted(set(TARGETS) - {'help', 'test-oldest'}))
def test_each_command_has_a_default_environment(target):
    expected = '.venv-stock' if target in NEED_STOCK else '.venv'
    assert environments(target) == {expected}


@pytest.mark.parametrize('choice, expected', [
    ('SETUP=newest', '.venv-newest'),
    ('VENV=.venv-mine', '.venv-mine'),
    ('TORCH=torch==2.9.0', '.venv'),
])
def test_a_choice_wins_over_the_default(choice, expected):
    assert environments('bench', choice) == {expected}
