r"""The last step of :class:`HeteroBatchNorm`, in one pass over the rows."""
from typing import Any

from torch import Tensor

from torch_geometric._ops import heuristics, normalize_rows
from torch_geometric._torch import is_eager


def normalize_by_type(norm: Any, x: Any, types: Any, mean: Tensor,
                      var: Tensor) -> Tensor | None:
    if not (norm.affine and heuristics.pays_for_statistics(x, types)):
        return None
    tables = mean, var, norm.weight, norm.bias
    if not (is_eager(*tables)
            and all(table.is_cpu and table.dtype == x.dtype and table.shape ==
                    (norm.num_types, x.size(1)) for table in tables)):
        return None
    scale = norm.weight / var.clamp(norm.eps).sqrt()
    try:
        return normalize_rows(x, types, mean, scale, norm.bias)
    except IndexError:  # Indexing counts from the end, or words the error.
        return None
