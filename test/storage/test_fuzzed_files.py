"""A damaged file gives a graph or a `ValueError`, in bounded memory."""
import os
import random
import tracemalloc
import warnings

import pytest

from torch_geometric import io

POINTS = '0 0 0\n2 0 0\n2 3 0\n0 3 1\n'
ATOM = '    0.0000    1.0000    0.0000 {}   0  0\n'
MOLECULE = ('name\n\n\n  2  1  0  0999 V2000\n' + ATOM.format('C') +
            ATOM.format('Cl') + '  1  2  1  0\nM  END\n$$$$\n')
SAMPLES = {
    'off': {'file': f'OFF\n4 2 0\n{POINTS}4 0 1 2 3\n3 0\n2 3\n'},
    'obj': {'file': 'v 0 0 0\nv 2 0 0\nv 2 3 0\nf 1 2 3\nf 1/1 -1//2 2 3\n'},
    'sdf_molecules': {'file': 2 * MOLECULE},
    'txt_array': {'file': POINTS},
    'tu_data': {
        'S_A.txt': '1, 2\n2, 1\n',
        'S_graph_indicator.txt': '1\n1\n2\n',
        'S_graph_labels.txt': '0\n1\n',
        'S_node_labels.txt': '0\n1\n2\n',
        'S_edge_attributes.txt': '.5\n.5\n',
    },
}  # yapf: disable
WORDS = [
    '', '\n', ' ', '-1', '0', '3', '9' * 9, '9' * 18, '9' * 5000, '1e999',
    'nan', '#', ',', '/', '\\', '\0', '²', '$$$$\n', 'nOFF'
]


def damaged(text, draw):
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(text) + 1)
        stop = start + draw.choice([0, 1, 1, 5, 1000])
        word = draw.choice([*WORDS, text[start:stop] * 2])
        text = text[:start] + word + text[stop:]
    return text


@pytest.mark.parametrize('kind', SAMPLES)
def test_damaged_files(tmp_path, kind):
    draw, read = random.Random(0), getattr(io, f'read_{kind}')
    place = [str(tmp_path), 'S'] if kind == 'tu_data' else [f'{tmp_path}/file']
    outcomes = set()
    warnings.simplefilter('ignore')
    for _ in range(int(os.environ.get('CALLS', 300))):
        chosen = draw.choice([*SAMPLES[kind]])
        for name, text in SAMPLES[kind].items():
            text = damaged(text, draw) if name == chosen else text
            (tmp_path / name).write_text(text, encoding='utf-8')
        tracemalloc.start()
        try:
            read(*place)
            outcomes.add('read')
        except ValueError as error:
            assert str(tmp_path) in str(error), (tmp_path / chosen).read_text()
            outcomes.add('refused')
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 2**26
    assert outcomes == {'read', 'refused'}
