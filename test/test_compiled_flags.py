import sys

import torch_geometric.typing as flags


def test_a_compiled_flag_needs_a_compiled_package():
    for works, is_compiled, name in [
        (flags.WITH_TORCH_SCATTER, flags.WITH_COMPILED_SCATTER,
         'torch_scatter'),
        (flags.WITH_TORCH_SPARSE, flags.WITH_COMPILED_SPARSE, 'torch_sparse'),
        (flags.WITH_PYG_LIB, flags.WITH_COMPILED_PYG_LIB, 'pyg_lib'),
    ]:
        assert is_compiled == (works and
                               not hasattr(sys.modules[name], 'is_built_in'))
