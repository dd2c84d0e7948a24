"""Lists, on the CPU, what a program would meet on CUDA or MPS."""
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from tabulate import tabulate
from torch import Tensor

from pyg_stable.diagnose import operations
from pyg_stable.diagnose.place import Place, current_place
from pyg_stable.diagnose.watcher import Overload, Watcher, leaves, name_of

_FUSED = ('neighbor_sum', 'normalized_sum', 'attend', 'attend_grads',
          'reduce_messages', 'reduce_messages_grads', 'typed_sum',
          'typed_sum_grads')


class Entry(NamedTuple):
    module: str
    line: str
    operation: str
    problem: str


class _Audit(Watcher):
    """Counts the calls of each `Entry` in `findings`. Print it for a table."""
    subject: str
    advice: str

    def __init__(self) -> None:
        super().__init__()
        self.findings: Counter[Entry] = Counter()
        self._module_names: dict[tuple, str] = {}

    def problems(self, func: Overload, args: tuple, kwargs: dict[str, Any],
                 out: Any) -> Iterator[tuple[str, str]]:
        raise NotImplementedError

    def run(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        out = self.call(func, args, kwargs)
        for name, problem in self.problems(func, args, kwargs, out):
            place = self.place()
            name += ' (backward)' * place.backward
            self.findings[Entry(self._module(place), place.position, name,
                                problem)] += 1
        return out

    def _module(self, place: Place) -> str:
        key = tuple(map(id, place.modules)), place.file, place.line
        if key not in self._module_names:
            self._module_names[key] = place.module
        return self._module_names[key]

    def __repr__(self) -> str:
        if not self.findings:
            return self.summary(f'No operation that ran {self.subject}.')
        rows = [[*entry, calls] for entry, calls in self.findings.items()]
        table = tabulate(rows, [*Entry._fields, 'calls'])
        return f'What {self.subject}:\n\n{table}\n\n{self.advice}'


class audit_determinism(_Audit):
    """Finds what would be nondeterministic or raise on CUDA or MPS.
    `release` names a PyTorch other than the installed one, such as '2.16'.

    Example:
        >>> with pyg_stable.audit_determinism() as audit:
        ...     model(x, edge_index).sum().backward()
        >>> print(audit)
    """
    subject = 'would be nondeterministic or would raise on CUDA or MPS'
    advice = ("Call 'pyg_stable.make_repeatable(seed)' to set the flag. For "
              "sums of your own, use 'torch_geometric.utils.scatter'.")

    def __init__(self, *, release: str | None = None) -> None:
        super().__init__()
        self.release = operations.nearest_release(release or torch.__version__)

    def problems(self, func: Overload, args: tuple, kwargs: dict[str, Any],
                 out: Any) -> Iterator[tuple[str, str]]:
        name = name_of(func)
        has_flag = torch.are_deterministic_algorithms_enabled()
        if not has_flag and (name in _FUSED or 'embedding_bag' in name
                             and 'fused' in current_place().landmarks):
            # Without the flag, only the CPU takes the deterministic kernels.
            yield ('message passing',
                   'CUDA: nondeterministic; deterministic with the flag')

        problems = []
        for row in operations.rows_for(name, self.release):
            if not row.holds(args, kwargs) or (row.device == 'MPS'
                                               and _is_cpu_choice()):
                continue
            outcome = row.with_flag
            if not has_flag:
                problems.append(f'{row.device}: nondeterministic; '
                                f'{outcome} with the flag')
            elif outcome != operations.ORDERS:
                problems.append(f'{row.device}: {outcome}')
        if problems:
            yield name, '\n'.join(problems)


class audit_mps(_Audit):
    """Finds float64, and the operations that this PyTorch lacks on MPS."""
    subject = 'would fail on MPS'
    advice = (f"The kernels are those of PyTorch {torch.__version__}. Cast "
              f"float64 with '.float()'. PYTORCH_ENABLE_MPS_FALLBACK=1 runs "
              f"a missing operation on the CPU.")

    def problems(self, func: Overload, args: tuple, kwargs: dict[str, Any],
                 out: Any) -> Iterator[tuple[str, str]]:
        if func.is_view:
            return
        name = name_of(func)
        if any(
                getattr(x, 'dtype', None) in (torch.float64, torch.complex128)
                for x in leaves(out)):
            yield name, 'MPS has no float64'

        layouts = [
            x.layout for x in leaves([args, out])
            if isinstance(x, Tensor) and x.layout != torch.strided
        ]
        operation = func.name().removeprefix('aten::')
        if (operations.lacks_mps(operation, [*layouts, torch.strided][0])
                and not _is_cpu_choice() and not _is_our_bag(name)):
            yield name, 'MPS lacks it' + ' for sparse tensors' * bool(layouts)


def _is_cpu_choice() -> bool:
    """Whether a kernel of ours took a way that it would not take on MPS."""
    return 'shortcut' in current_place().landmarks


def _is_our_bag(name: str) -> bool:
    return 'embedding_bag' in name and 'bags' in current_place().landmarks
