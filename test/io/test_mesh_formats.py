import math
import random

import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.io import read_obj, read_off, write_off

CORNERS = ['0 0 0', '2 0 0', '2 2 0', '0 2 0']


def read(folder, lines):
    (folder / 'mesh').write_text('\n'.join(lines))
    reader = read_off if 'OFF' in lines[0] else read_obj
    return reader(str(folder / 'mesh'))


@pytest.mark.parametrize('kind', ['off', 'obj'])
@pytest.mark.parametrize('size', [4, 5, 9, 40])
@pytest.mark.parametrize('seed', range(4))
def test_triangles_cover_a_concave_polygon_once(tmp_path, kind, size, seed):
    draw, turn = random.Random(seed), 2 * math.pi / size
    radii = [draw.choice([1, 5, 9]) for _ in range(size)]
    ring = [(r * math.cos(i * turn), r * math.sin(i * turn))
            for i, r in enumerate(radii)]
    area = sum(radii[i - 1] * r * math.sin(turn) / 2
               for i, r in enumerate(radii))  # yapf: disable
    if size == 4:  # A dart, with its notch at each place in turn.
        dart = [(0, 0), (2, 1), (4, 0), (2, 4)]
        ring, area = dart[seed:] + dart[:seed], 6
    points = [f'1 {a} {b}' for a, b in ring[::1 - seed % 2 * 2]]
    if kind == 'off':
        face = ' '.join(map(str, [size, *range(size)]))
        lines = ['OFF', f'{size} 2 0', *points, face, '3 0 0 0']
    else:
        face = ' '.join(map(str, range(-size, 0)))
        lines = [*(f'v {p}' for p in points), f'f {face}', 'f 1 1 1']

    data = read(tmp_path, lines)
    a, b, c = data.pos[data.face]
    assert data.face.shape == (3, size - 1)
    found = torch.linalg.cross(b - a, c - a).norm(dim=1).sum() / 2
    assert float(found) == pytest.approx(area, rel=1e-5)


def test_a_quad_whose_sides_cross_is_cut_from_its_first_corner(tmp_path):
    data = read(tmp_path, ['OFF', '4 1 0', *CORNERS, '4 0 1 3 2'])
    assert data.face.t().tolist() == [[0, 1, 3], [0, 3, 2]]


def test_quads_alone_stay_quads(tmp_path):
    lines = [*(f'v {p} 1' for p in CORNERS), 'f 1 2 \\', ' 3 4']
    data = read(tmp_path, lines)
    assert data.face.tolist() == [[0], [1], [2], [3]]
    assert data.pos.shape == (4, 3) and 'color' not in data


def test_relative_corners_count_from_their_line(tmp_path):
    lines = [*(f'v {p}' for p in CORNERS), 'f -4 -2 -1']
    lines.insert(3, 'f -3 -2 -1')
    assert read(tmp_path, lines).face.t().tolist() == [[0, 1, 2], [0, 2, 3]]


def test_colours_of_some_vertices(tmp_path):
    data = read(tmp_path, ['v 0 0 0 0 .5 1', 'v 1 0 0', 'v 0 1 0', 'f 1 2 3'])
    assert data.pos.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    assert data.color.tolist() == [[0, 0.5, 1], [1, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize('header, extra, wanted', [
    ('OFF4 1 0', '', {}),
    ('OFF 4 1', '1 2 3', dict(color=[1, 2, 3])),
    ('COFF\n4 1 0', '1 2 3 4', dict(color=[1, 2, 3, 4])),
    ('STCNOFF\n4 1 0', '0 0 1 1 2 3 4 5',
     dict(normal=[0, 0, 1], color=[1, 2, 3], texture=[4, 5])),
    ('4OFF\n4 1 0', '2', dict(pos=[1, 1, 0])),
    ('nOFF\n4\n4 1 0', '7', dict(pos=[2, 2, 0, 7])),
])
def test_kinds_of_off(tmp_path, header, extra, wanted):
    points = [f'{point} {extra}' for point in CORNERS]
    data = read(tmp_path, [header, *points, '4 0 1 2 3 0.5 0.5 1'])
    assert data.pop('face').t().tolist() == [[0, 1, 2], [0, 2, 3]]
    found = {key: value[2].tolist() for key, value in data}
    assert found == {'pos': [2, 2, 0]} | wanted


def test_writing_keeps_each_digit(tmp_path):
    pos = torch.rand(3, 3) * torch.tensor([1e-7, 1, 1e9])
    write_off(Data(pos=pos, face=torch.arange(3).view(3, 1)), tmp_path / 'a')
    assert read_off(str(tmp_path / 'a')).pos.equal(pos)
