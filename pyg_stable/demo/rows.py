"""The demo's rows: what each one measures, and what counts as right."""
from collections.abc import Callable
from dataclasses import dataclass

FAULTS = {
    'performer': '1. Performer attention in mixed precision',
    'softmax': '2. Attention softmax and TorchScript',
    'sets': '3. Set Transformer aggregation',
    'determinism': '4. Deterministic training',
    'mps': '5. Mixed precision on MPS',
    'built_in': '6. Sampling, point clouds and torch_sparse with no extension',
}
REAL_SETS = {
    'citations': 'Cora',
    'molecules': 'MUTAG',
    'proteins': 'PROTEINS',
    'crowd': 'Tolokers',
}
GENERATED_SETS = {
    'citations': 'a generated graph',
    'molecules': 'generated graphs',
    'proteins': 'generated graphs',
    'crowd': '12,000 generated nodes',
}


@dataclass(frozen=True)
class Row:
    """`show` and `is_right` both take the values that the probe returns."""
    probe: str
    label: str
    show: str
    is_right: Callable[..., bool]
    device: str = ''  # Where the fault shows, if the CPU hides it.
    stand_in: str = ''  # What is checked where that device is absent.
    needs_torchscript: bool = False

    @property
    def fault(self) -> str:
        return FAULTS[self.probe.partition('.')[0]]


def _is_zero(value: float, *context: float) -> bool:
    return value == 0


def _is_rounding(error: float) -> bool:
    return error < 1e-5


def _repeats_and_learns(differing: int, accuracy: float) -> bool:
    return differing == 0 and accuracy > 0.7


ROWS = [
    Row('performer.autocast_error',
        'Error under float16 autocast, 20,000 nodes', '{:.2%}',
        lambda error: error < 0.005),
    Row('performer.half_error', 'Error after .half(), 20,000 nodes', '{:.2%}',
        lambda error: error < 0.005),
    Row('performer.gps_loss', 'Loss of a 2-layer GPS in float16 on {crowd}',
        '{:.3f} to {:.3f}', lambda first, last: last < first),
    Row('softmax.compiler_runs',
        'TorchScript runs in the import and in eager attention', '{}',
        _is_zero, 'cuda', 'calls of the compiler are counted on the host',
        needs_torchscript=True),
    Row('softmax.scripted_gat_error',
        'Scripted GATConv and GATv2Conv, gap to eager', '{:.1e}', _is_rounding,
        needs_torchscript=True),
    Row('softmax.hub_weight_sum', 'Sum of 70,000 float16 attention weights',
        '{:.3f}', lambda total: abs(total - 1) < 0.01),
    Row('softmax.masked_group', 'Weight and gradient of an all -inf group',
        '{:g} and {:g}', lambda weight, grad: weight == grad == 0),
    Row('sets.empty_set', 'Largest output for an empty set', '{:.3g}',
        _is_zero),
    Row('sets.nan_input', 'Outputs that show a NaN of their set', '{:.0%}',
        lambda share: share == 1),
    Row('sets.unsorted_error', 'Unsorted edge_index, gap to sorted', '{:.1e}',
        _is_rounding),
    Row('sets.surviving_error', 'Error reported after a device fault', '{}',
        lambda which: which == 'the real one',
        stand_in='the fault is simulated'),
    Row('sets.evaluation',
        'GraphSAGE on {proteins}: fast-path calls in eval, gap to train',
        '{} calls, {:.1e}', lambda calls, gap: calls == 0 and gap < 1e-5,
        'cuda', 'calls of the kernel that overflows there are counted'),
    Row('determinism.unordered_operations',
        'Nondeterministic ops in 6 layers and 3 poolings', '{}', _is_zero,
        'cuda', 'operations that are atomic there are counted'),
    Row('determinism.gin_twice',
        'GIN on {molecules} in two processes: differing weights, accuracy',
        '{}, {:.1%}', _repeats_and_learns, 'cuda',
        'run on a device where stock may repeat too'),
    Row('determinism.gat_twice',
        'GAT on {citations} in two processes: differing weights, accuracy',
        '{}, {:.1%}', _repeats_and_learns, 'cuda',
        'run on a device where stock may repeat too'),
    Row('determinism.sparse_gat_error',
        'GAT on a sparse adjacency with edge features, gap to edge_index',
        '{:.1e}', _is_rounding),
    Row(
        'mps.scaler',
        'GradScaler, GCN on {citations}: float64 operations, accuracy',
        '{}, {:.1%}', lambda count, accuracy: count == 0 and accuracy > 0.7,
        'mps', "float64 is counted here, where PyTorch's scaler always uses "
        "it; on MPS that stopped in 2.8"),
    Row('mps.attack', 'Float64 operations in PRBCDAttack', '{}', _is_zero,
        'mps', 'float64 is counted here'),
    Row(
        'built_in.sampled_links',
        'Sampled link prediction with set attention on {citations}, 0 and 2 '
        'workers: differing weights, AUC', '{}, {:.1%}', _repeats_and_learns),
    Row('built_in.point_clouds',
        'Accuracy of a model on fps, radius and knn, on generated shapes',
        '{:.1%}', lambda accuracy: accuracy > 0.8),
    Row(
        'built_in.research_code',
        'Accuracy of a model on torch_sparse and torch_scatter, on '
        '{citations}', '{:.1%}', lambda accuracy: accuracy > 0.7),
]
