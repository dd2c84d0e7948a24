import dataclasses

import module_checks
import pytest
import torch
from contract_samples import SAMPLES
from contract_table import PAGE, render

from pyg_stable.checks.layer.checks import CHECKS, run_check
from torch_geometric.typing import WITH_COMPILED_SPARSE

DEVICES = [
    'cpu', *['cuda'] * torch.cuda.is_available(),
    *['mps'] * torch.backends.mps.is_available()
]

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')


def test_each_exemption_names_a_case():
    for subject in SAMPLES.values():
        for key in subject.exempt:
            check, _, case = key.partition('/')
            if key == 'export/ONNX':
                continue
            cases = dict((CHECKS | module_checks.CHECKS)[check](subject))
            assert not case or case in cases or case in ('COO', 'CSR',
                                                         'SparseTensor'), key


@pytest.mark.skipif(WITH_COMPILED_SPARSE, reason='the page is made without it')
def test_the_page_is_current():
    assert PAGE.read_text() == render(), "Run 'make contract-table'"


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('check', CHECKS)
@pytest.mark.parametrize('name', SAMPLES)
def test_contract(name, check, device):
    subject = dataclasses.replace(SAMPLES[name], device=torch.device(device))
    outcomes = run_check(subject, check)
    if not outcomes:
        pytest.skip(subject.exempt.get(check, 'it takes no such input'))
    errors = {case: error for case, error in outcomes.items() if error}
    if errors:
        lines = [f'{case}: {error}' for case, error in errors.items()]
        raise AssertionError('\n'.join(lines)) from next(iter(errors.values()))
