"""Holds a user's own transform to the data contract."""
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from pyg_stable.checks.layer.report import Report
from pyg_stable.checks.transform.checks import CHECKS, Subject, run_check
from pyg_stable.checks.transform.graphs import SHAPES
from pyg_stable.repeatable.state import get_random_state, set_random_state


def check_transform(
    transform: Callable[[Any],
                        Any], *, prepare: Callable[[Any], Any] | None = None,
    heterogeneous: bool = False, skip: Iterable[str] = ()) -> Report:
    """Runs the checks that PyG's own transforms pass.

    Args:
        transform: A transform, or a function that takes a graph and returns
            one or several.
        prepare: Takes each graph before the transform does, and returns it.
            Use it to add or remove an attribute.
        heterogeneous: Whether to pass a `HeteroData`, with the node types 'a'
            and 'b'.
        skip: What to leave out, each as 'check', 'case' or 'check/case'.
    """
    if isinstance(transform, type) or not callable(transform):
        raise TypeError(f"'transform' must be a transform that is already "
                        f"built, or a function (got {transform!r})")
    exempt = dict.fromkeys([skip] if isinstance(skip, str) else skip,
                           'skipped')
    known = {*CHECKS, *SHAPES, *(f'{a}/{b}' for a in CHECKS for b in SHAPES)}
    for name in exempt.keys() - known:
        raise ValueError(f"'skip' names nothing in '{name}'. The checks are "
                         f"{list(CHECKS)}, and the cases {list(SHAPES)}")

    subject = Subject(transform, prepare, heterogeneous, exempt)
    state = get_random_state()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')
            _try_once(subject)
            outcomes = {check: run_check(subject, check) for check in CHECKS}
    finally:
        set_random_state(state)
    return Report(getattr(transform, '__name__',
                          type(transform).__name__), outcomes)


def _try_once(subject: Subject) -> None:
    try:
        subject.run(*subject.graphs(SHAPES['ordinary']))
    except Exception as error:
        raise ValueError(
            f"The transform fails on an ordinary graph ({error!r}). Give it "
            f"what it needs with 'prepare' or 'heterogeneous'") from error
