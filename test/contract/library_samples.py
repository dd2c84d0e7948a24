"""The public names that are no layers or have a formula, and their checks."""
import atom_formulas  # noqa: F401
import formulas  # noqa: F401
import transformer_formulas  # noqa: F401
from explainer_checks import EXPLAINERS
from formula_checks import FORMULAS  # noqa: F401

NO_FORMULA = {
    'a base class':
    'KGEModel',
    'a search by random draws, whose losses have a test of their own':
    'PRBCDAttack GRBCDAttack',
}

# What is no layer and no explainer has a test of its own.
ELSEWHERE = {
    name: path
    for path, names in {
        'contract/test_converters_of_models.py':
        'to_hetero to_hetero_with_bases to_fixed_size',
        'contract/test_explanation_tools.py':
        'fidelity unfaithfulness characterization_score fidelity_curve_auc '
        'groundtruth_metrics ThresholdConfig PRBCDAttack GRBCDAttack summary',
        'explain/test_shared_node_mask.py':
        'Explanation HeteroExplanation',
        'contract/explainer_checks.py':
        'Explainer',
    }.items()
    for name in names.split()
}
SAMPLES = EXPLAINERS | ELSEWHERE
