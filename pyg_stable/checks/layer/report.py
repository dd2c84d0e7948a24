"""Holds a user's own layer to the contract."""
import copy
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from tabulate import tabulate
from torch.nn import Module

from pyg_stable.checks.layer.checks import CHECKS, run_check
from pyg_stable.checks.layer.graphs import Graphs
from pyg_stable.checks.layer.measure import Violation
from pyg_stable.checks.layer.subject import Subject
from pyg_stable.repeatable.state import get_random_state, set_random_state


@dataclass(repr=False)
class Report:
    """True if all cases passed. Print it to see each check."""
    layer: str
    outcomes: dict[str, dict[str, Exception | None]]

    @property
    def failures(self) -> dict[str, Exception]:
        """The error of each failed case, by 'check/case'."""
        return {
            f'{check}/{case}': error
            for check, cases in self.outcomes.items()
            for case, error in cases.items() if error is not None
        }

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        rows = []
        for check, cases in self.outcomes.items():
            failed = [[check, case, _describe(error)]
                      for case, error in cases.items() if error is not None]
            rows += failed or [[check, '', 'ok' if cases else 'skipped']]
        total = sum(map(len, self.outcomes.values()))
        table = tabulate(rows, ['check', 'case', 'result'],
                         maxcolwidths=[None, None, 56])
        return (f'{self.layer} passes {total - len(self.failures)} of {total} '
                f'cases.\n\n{table}')


def check_layer(
    layer: Module | Callable[[], Module], in_channels: int | None = None, *,
    edge_dim: int | None = None,
    call: Callable[[Any, Graphs], Any] | None = None, skip: Iterable[str] = ()
) -> Report:
    """Runs the checks that PyG's own layers pass, on copies of `layer`.

    Args:
        layer: A module, or a function that builds one. Only with the latter
            is the seeding of its parameters checked.
        in_channels: The width of `x`, if the layer does not tell.
        edge_dim: The width of `edge_attr`, which is passed only if set.
        call: Calls the layer as `call(layer, graphs)`, where the names of
            `forward`'s arguments do not say how.
        skip: Checks to leave out, each as 'check' or 'check/case'.
    """
    if not callable(layer):
        raise TypeError(f"'layer' must be a module, or a function that builds "
                        f"one (got {type(layer).__name__})")
    exempt = dict.fromkeys([skip] if isinstance(skip, str) else skip,
                           'skipped')
    for name in exempt:
        if name.partition('/')[0] not in CHECKS:
            raise ValueError(f"'skip' names no check in '{name}'. Choose from "
                             f"{list(CHECKS)}")

    def make() -> Module:
        return copy.deepcopy(layer) if isinstance(layer, Module) else layer()

    state = get_random_state()
    try:
        sample = make()
        device = next(sample.parameters(), torch.empty(0)).device
        subject = Subject(lambda: make().float(), call, in_channels
                          or _channels(sample), edge_dim, None, exempt, device)
        _try_once(subject)
        with warnings.catch_warnings(), torch.enable_grad():
            warnings.simplefilter('ignore')
            outcomes = {check: run_check(subject, check) for check in CHECKS}
    finally:
        set_random_state(state)
    return Report(type(sample).__name__, outcomes)


def _channels(layer: Module) -> int:
    for module in layer.modules():
        for name in ('in_channels', 'channels', 'in_features'):
            if isinstance(value := getattr(module, name, None), int):
                return value if value > 0 else 8
    return 8


def _try_once(subject: Subject) -> None:
    try:
        subject.run(subject.build(), subject.graphs.ordinary())
    except Exception as error:
        raise ValueError(
            f"The layer fails on an ordinary batch with {subject.channels} "
            f"channels ({error}). Check 'in_channels', 'edge_dim' and "
            f"'call'") from error


def _describe(error: Exception) -> str:
    text = str(error).partition('\n')[0]
    is_ours = isinstance(error, Violation)
    return text if is_ours else f'{type(error).__name__}: {text}'
