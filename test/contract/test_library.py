"""The checks for modules, models, explainers and export."""
import importlib.util
import os

import explainer_checks
import export_checks
import formulas
import module_checks
import pytest
import torch
from contract_samples import SAMPLES, UNSAMPLED
from export_samples import IN_ONNX, export_exemptions
from library_samples import ELSEWHERE

from pyg_stable.checks.layer.checks import run_cases

MODULES = [name for name in SAMPLES if name[0].isupper()]

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')


def require(check, cases, exempt):
    outcomes = run_cases(check, cases, exempt)
    if not outcomes:
        pytest.skip(exempt.get(check, 'it has no such case'))
    errors = {case: error for case, error in outcomes.items() if error}
    if errors:
        lines = [f'{case}: {error}' for case, error in errors.items()]
        raise AssertionError('\n'.join(lines)) from next(iter(errors.values()))


def test_no_name_has_both_a_sample_and_a_reason():
    assert {name.split(' ')[0] for name in SAMPLES}.isdisjoint(UNSAMPLED)


@pytest.mark.parametrize('name', ELSEWHERE)
def test_the_named_test_uses_the_name(name, root):
    assert name in (root / 'test' / ELSEWHERE[name]).read_text()


@pytest.mark.parametrize('check', module_checks.CHECKS)
@pytest.mark.parametrize('name', MODULES)
def test_module(name, check):
    subject = SAMPLES[name]
    require(check, module_checks.CHECKS[check](subject), subject.exempt)


@pytest.mark.parametrize('name', formulas.FORMULAS)
def test_formula(name):
    require('formula', formulas.cases(name, SAMPLES[name]), {})


@pytest.mark.parametrize('check', explainer_checks.CHECKS)
@pytest.mark.parametrize('name', explainer_checks.EXPLAINERS)
def test_explainer(name, check):
    sample = explainer_checks.EXPLAINERS[name]
    pytest.importorskip(sample.needs)
    require(check, explainer_checks.CHECKS[check](sample), sample.exempt)


@pytest.mark.skipif(not hasattr(torch.export.Dim, 'DYNAMIC'),
                    reason='needs PyTorch 2.6')
@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize('name', SAMPLES)
def test_export(name):
    exempt = export_exemptions(name)
    if name not in IN_ONNX and not os.environ.get('ALL_IN_ONNX'):
        exempt['export/ONNX'] = 'set ALL_IN_ONNX=1'
    elif not importlib.util.find_spec('onnxscript'):
        exempt['export/ONNX'] = 'needs onnxscript'
    require('export', export_checks.cases(SAMPLES[name]), exempt)
