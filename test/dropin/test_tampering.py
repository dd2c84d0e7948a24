"""Fusion cannot be told from stock, whatever a script replaces or passes.

Each side runs in a process of its own, so that a crash is a failure. CI tries
a seeded sample, and `CALLS=100000` tries all.
"""
import json
import os
import subprocess
import sys

import generated_calls
import pytest
import tampering
import torch

from torch_geometric import _ops, backend, nn

pytestmark = pytest.mark.needs_stock

SHARES = 2


def is_fused(name):
    case, notes = tampering.Case(name), []
    if not isinstance(case.layer, (nn.MessagePassing, nn.MultiAggregation)):
        return False
    with _ops.listen(notes.append):
        case.forward()
    return any(note.step == _ops.BACKEND for note in notes)


def results(folder, side):
    variables = os.environ | {'PYG_STABLE': str(int(side != 'stock'))}
    done = subprocess.run([sys.executable, tampering.__file__, folder, side],
                          env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1500:]
    return torch.load(folder / f'{side}.pt')


def differs(new, old):
    """An error, or a value that is not finite, promises nothing."""
    if isinstance(old, str) or not all(x.isfinite().all() for x in old):
        return False
    return isinstance(new, str) or not all(
        a.shape == b.shape and torch.allclose(a, b, rtol=1e-5, atol=1e-5)
        for a, b in zip(new, old, strict=True))


@pytest.mark.parametrize('share', range(SHARES))
def test_fusion_cannot_be_told_from_stock(tmp_path, monkeypatch, share):
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    names = [
        *filter(is_fused,
                sorted(generated_calls.samples())[share::SHARES])
    ]
    (tmp_path / 'layers.json').write_text(json.dumps(names))
    stock, plain, fused = (results(tmp_path, side)
                           for side in ('stock', 'plain', 'fused'))

    # Where a fix has rewritten a helper, stock's steps are not the fork's.
    alike = [turn for turn in stock if not differs(plain[turn], stock[turn])]
    assert len(names) > 10 and len(alike) > 0.9 * len(stock)
    assert not [(*turn, fused[turn] if isinstance(fused[turn], str) else '')
                for turn in stock if differs(fused[turn], plain[turn])
                and not (turn[1] == 'edit' and isinstance(stock[turn], str))]
