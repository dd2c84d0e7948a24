r"""Every use of PyTorch's private API. Each has a test.

If a name is gone, the import succeeds with one warning, and :func:`is_eager`
turns all fast paths off. Nothing here imports PyG, so that the diagnostics can
load it beside stock. :mod:`amp` and :mod:`watch` are imported by their users.
"""
from .compile import (
    call_outside_graph,
    call_uncompiled,
    constant_when_compiled,
    expected_size,
    holds_for_all_sizes,
    holds_for_these_sizes,
    masks_break_graph,
    why_not_compilable,
)
from .eager import (
    NAMESPACE,
    autograd_in_kernel,
    is_eager,
    is_recorded,
    is_watched,
    why_not_eager,
)
from .modules import (
    Loading,
    RedirectedLoader,
    StateSteps,
    has_forward_hooks,
    has_hooks,
    running_modules,
    set_tracer,
)
from .tensors import (
    add_to_each,
    as_array,
    call_without_overrides,
    count_edits,
    count_entries,
    counted_view,
    in_memory,
    leaves,
    reduce_with_winners,
    standalone,
    stored_values,
    written,
)
from .threads import openmp_entry

__all__ = [
    'Loading',
    'NAMESPACE',
    'RedirectedLoader',
    'StateSteps',
    'add_to_each',
    'as_array',
    'autograd_in_kernel',
    'call_outside_graph',
    'call_uncompiled',
    'call_without_overrides',
    'constant_when_compiled',
    'count_edits',
    'count_entries',
    'counted_view',
    'expected_size',
    'has_forward_hooks',
    'has_hooks',
    'holds_for_all_sizes',
    'holds_for_these_sizes',
    'in_memory',
    'is_eager',
    'is_recorded',
    'is_watched',
    'leaves',
    'masks_break_graph',
    'openmp_entry',
    'reduce_with_winners',
    'running_modules',
    'set_tracer',
    'standalone',
    'stored_values',
    'why_not_compilable',
    'why_not_eager',
    'written',
]
