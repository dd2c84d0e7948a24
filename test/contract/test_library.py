"""The checks for modules, models, explainers and export."""
import importlib.util
import os

import explainer_checks
import export_checks
import formula_checks
import module_checks
import pytest
import torch
from contract_samples import SAMPLES, UNSAMPLED
from export_samples import IN_ONNX, export_exemptions
from library_samples import ELSEWHERE, FORMULAS, NO_FORMULA

from pyg_stable.checks.layer.checks import run_cases
from pyg_stable.checks.layer.measure import require_close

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


@pytest.mark.parametrize('name', FORMULAS)
def test_formula(name):
    require('formula', formula_checks.cases(name, SAMPLES[name]), {})


def test_each_model_has_a_formula_or_a_reason():
    from torch_geometric import contrib, nn

    models = {
        name
        for package in (nn.models, nn.kge, contrib.nn.models, contrib.nn.conv)
        for name in package.__all__ if isinstance(getattr(package, name), type)
    }
    excused = set(' '.join(NO_FORMULA.values()).split())
    assert models - FORMULAS.keys() == excused


@pytest.mark.parametrize('name',
                         ['SchNet', 'DimeNet', 'DimeNetPlusPlus', 'ViSNet'])
def test_an_energy_ignores_turning_and_moving(name):
    subject = SAMPLES[name]
    model, graphs = subject.build(), subject.graphs.ordinary()
    turn = torch.linalg.qr(graphs.pos[:3]).Q
    moved = graphs.replace(pos=graphs.pos @ (turn * turn.det()) + 3)
    require_close(subject.output(model, moved), subject.output(model, graphs))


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
