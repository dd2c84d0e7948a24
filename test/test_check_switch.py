import pytest

from torch_geometric._validation import caution, refuse


def test_a_check_names_the_switch(monkeypatch):
    monkeypatch.delenv('PYG_CHECK_INPUTS', raising=False)
    with pytest.raises(ValueError, match='Too long.*PYG_CHECK_INPUTS=0'):
        refuse('Too long')
    with pytest.warns(UserWarning, match='Unused.*PYG_CHECK_INPUTS=0'):
        caution('Unused', stacklevel=1)


def test_the_switch_turns_both_kinds_off(monkeypatch, recwarn):
    monkeypatch.setenv('PYG_CHECK_INPUTS', '0')
    refuse('Too long')
    caution('Unused', stacklevel=1)
    assert len(recwarn) == 0
