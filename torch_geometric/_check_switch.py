r"""The one switch for the checks that refuse, or warn of, an input.

It is an environment variable, read at each check, so that it also reaches a
loader's workers.
"""
import os
import warnings

_VARIABLE = 'PYG_CHECK_INPUTS'
_WAY_OUT = f". If the input is right as it is, set {_VARIABLE}=0"


def checks_are_on() -> bool:
    return os.environ.get(_VARIABLE) != '0'


def with_way_out(message: str) -> str:
    return message + _WAY_OUT


def refuse(message: str) -> None:
    r"""Raises a :class:`ValueError`, unless the checks are off."""
    if checks_are_on():
        raise ValueError(with_way_out(message))


def caution(message: str, stacklevel: int) -> None:
    r"""Warns, unless the checks are off."""
    if checks_are_on():
        warnings.warn(with_way_out(message), stacklevel=stacklevel + 1)
