"""Each reader, on its file as editors and other programs save it."""
import pytest
import torch

from torch_geometric.data import InMemoryDataset
from torch_geometric.io import (
    parse_txt_array,
    read_obj,
    read_off,
    read_sdf,
    read_sdf_molecules,
    read_tu_data,
    read_txt_array,
)

POS = [[0, 0, 0], [2, 0, 0], [2, 3, 0], [0, 3, 1]]
MESH = {'pos': POS, 'face': [[0, 0], [1, 2], [2, 3]]}
POINTS = [' '.join(map(str, point)) for point in POS]
OFF = ['OFF', '4 2 0', *POINTS, '3 0 1 2', '3 0 2 3']
OBJ = [*(f'v {point}' for point in POINTS), 'f 1 2 3', 'f 1/1 3//2 4/1/2']
TU = {
    'A': ['1, 2', '2, 1', '4, 3'],
    'graph_indicator': ['1', '1', '2', '2', '3'],
    'node_attributes': ['1', '2', '3', '4', '5'],
    'edge_attributes': ['6, 0', '7, 0', '8, 0'],
    'graph_attributes': ['0.5', '1.5', '2.5'],
}
GRAPHS = [([[0, 1], [1, 0]], [[1], [2]], [[6, 0], [7, 0]], [0.5]),
          ([[1], [0]], [[3], [4]], [[8, 0]], [1.5]),
          ([[], []], [[5]], [], [2.5])]


def molfile(atoms, bonds):
    return [
        '', '  made by hand', '', f'{len(atoms):3}{len(bonds):3}  0  0 V2000',
        *(f'{x:10.4f}{-x:10.4f}{0:10.4f} {kind:3} 0' for x, kind in atoms),
        *(f'{i:3}{j:3}{kind:3}  0' for i, j, kind in bonds), 'M  END', '$$$$'
    ]


SDF = molfile([(0, 'C'), (1, 'O')], [(1, 2, 2)])
FILES = {
    'off': (read_off, OFF, MESH),
    'obj': (read_obj, OBJ, MESH),
    'txt': (read_txt_array, POINTS, POS),
    'sdf': (read_sdf, SDF, {
        'x': [[0, 1, 0, 0, 0], [0, 0, 0, 1, 0]],
        'edge_index': [[0, 1], [1, 0]],
        'edge_attr': [1, 1],
        'pos': [[0, 0, 0], [1, -1, 0]],
        'z': [6, 8],
    }),
}
FORMS = {
    'clean': lambda text: text,
    'CRLF': lambda text: text.replace('\n', '\r\n'),
    'mark': lambda text: '\ufeff' + text,
    'trailing spaces': lambda text: text.replace('\n', ' \t\n'),
    'blank last lines': lambda text: text + '\n \n',
    'no last break': lambda text: text[:-1],
    'tabs': lambda text: text.replace(' ', '\t'),
    'doubled spaces': lambda text: text.replace(' ', '  '),
    'comments': lambda text: '# é\n' + text.replace('\n', ' # 1\n\n'),
}


def save(path, lines, form='clean'):
    path.write_bytes(FORMS[form]('\n'.join(lines) + '\n').encode())
    return str(path)


def listed(out):
    if isinstance(out, torch.Tensor):
        return out.tolist()
    return {key: value.tolist() for key, value in out}


def read_set(folder, form='clean', **changes):
    for name, lines in (TU | changes).items():
        save(folder / f'toy_{name}.txt', lines, form)
    dataset = InMemoryDataset()
    dataset.data, dataset.slices, _ = read_tu_data(str(folder), 'toy')
    keys = 'edge_index', 'x', 'edge_attr', 'y'
    return [tuple(data[key].tolist() for key in keys) for data in dataset]


@pytest.mark.parametrize(
    'kind, form', [(kind, form) for kind in FILES
                   for form in FORMS if (kind, form) != ('sdf', 'comments')])
def test_forms_of_a_file(tmp_path, kind, form):
    read, lines, wanted = FILES[kind]
    assert listed(read(save(tmp_path / 'file', lines, form))) == wanted


@pytest.mark.parametrize('form', FORMS)
def test_forms_of_a_set(tmp_path, form):
    assert read_set(tmp_path, form) == GRAPHS


def changed(lines, index, text):
    return [*lines[:index], text, *lines[index + 1:]]


@pytest.mark.parametrize('kind, lines, line', [
    ('off', OFF[:-1], 7),
    ('off', OFF[:1], 1),
    ('off', changed(OFF, 1, f'{10**15} 2 0'), 8),
    ('off', changed(OFF, 1, '3 2 0'), 6),
    ('off', changed(OFF, 1, '5 1 0'), 7),
    ('off', changed(OFF, 3, '2 0,5 0'), 4),
    ('off', changed(OFF, 7, '3 0 2'), 8),
    ('off', changed(OFF, 7, '3 0 2 4'), 8),
    ('off', changed(OFF, 0, 'ply'), 1),
    ('obj', changed(OBJ, 2, 'v 1'), 3),
    ('obj', changed(OBJ, 4, 'f 0 1 2'), 5),
    ('obj', changed(OBJ, 5, 'f 1 2 5'), 6),
    ('obj', changed(OBJ, 5, 'f 1 2 -5'), 6),
    ('obj', changed(OBJ, 5, 'f 1 2'), 6),
    ('txt', changed(POINTS, 3, '0 3'), 4),
    ('txt', ['x y z', *POINTS], 1),
    ('sdf', SDF[:6], 6),
    ('sdf', SDF[:2], 2),
    ('sdf', changed(SDF, 3, '  2  0'), 7),
    ('sdf', changed(SDF, 3, '  2  2'), 8),
    ('sdf', changed(SDF, 3, '  0  0  0 V3000'), 4),
    ('sdf', changed(SDF, 6, '  1  3  1'), 7),
    ('sdf', molfile([(0, 'Qq')], []), 5),
])
def test_an_error_names_the_file_and_the_line(tmp_path, kind, lines, line):
    with pytest.raises(ValueError, match=f'broken, line {line}: '):
        FILES[kind][0](save(tmp_path / 'broken', lines))


@pytest.mark.parametrize('kind', FILES)
def test_utf16_is_named(tmp_path, kind):
    read, lines, _ = FILES[kind]
    (tmp_path / 'file').write_text('\n'.join(lines), encoding='utf-16')
    with pytest.raises(ValueError, match='Save the file as text in UTF-8'):
        read(str(tmp_path / 'file'))


@pytest.mark.parametrize('name, lines, line', [
    ('A', ['1, 2', '2, 3'], 2),
    ('A', ['1, 2', '0, 1'], 2),
    ('A', ['1, 2', '2'], 2),
    ('A', ['1, 2', '#N/A, 1'], 2),
    ('graph_indicator', ['1', str(10**15)], 2),
    ('node_attributes', ['1', '2'], 2),
    ('edge_attributes', ['1'] * 5, 4),
    ('graph_attributes', ['1'], 1),
])
def test_an_error_names_the_table(tmp_path, name, lines, line):
    with pytest.raises(ValueError, match=f'toy_{name}.txt, line {line}: '):
        read_set(tmp_path, **{name: lines})


def test_the_nodes_of_a_set_in_any_order(tmp_path):
    assert GRAPHS == read_set(tmp_path, A=['2, 5', '5, 2', '4, 1'],
                              graph_indicator=list('21321'),
                              node_attributes=list('31542'))


def test_a_set_of_one_edge(tmp_path):
    assert read_set(tmp_path, A=['1, 2'], graph_indicator=['1', '1'],
                    node_attributes=['1', '2'], edge_attributes=['3, 4'],
                    graph_attributes=['5, 6']) == [([[0], [1]], [[1], [2]],
                                                    [[3, 4]], [[5, 6]])]


def test_fields_of_a_molecule_that_touch(tmp_path):
    atoms = [(1000 + i, 'C') for i in range(120)]
    bonds = [(i, 120, 1) for i in range(1, 120)]
    data = read_sdf(save(tmp_path / 'file', molfile(atoms, bonds)))
    assert data.pos.tolist() == [[x, -x, 0] for x, _ in atoms]
    assert data.edge_index[0].bincount().tolist() == [1] * 119 + [119]


def test_one_atom(tmp_path):
    data = read_sdf(save(tmp_path / 'file', molfile([(1, 'F')], [])))
    assert (data.pos.shape, data.edge_index.shape) == ((1, 3), (2, 0))


def test_no_molecule_is_left_out(tmp_path):
    other = molfile([(0, 'Cl'), (1, 'N'), (2, 'R#')], [(1, 2, 1)])
    path = save(tmp_path / 'file', SDF + other)
    with pytest.raises(ValueError, match='line 10: .*read_sdf_molecules'):
        read_sdf(path)
    first, second = read_sdf_molecules(path)
    assert (first.z.tolist(), second.z.tolist()) == ([6, 8], [17, 7, 0])
    assert second.x.tolist() == [[0] * 5, [0, 0, 1, 0, 0], [0] * 5]


@pytest.mark.parametrize('lines', [
    changed(OFF, 1, '4 1 0'),
    [*OFF[:-2], '3 0', '1', '2', '', '3', '0 2 3'],
    [*changed(OFF, 1, '4 2 1'), '0 1'],
])
def test_no_face_is_left_out(tmp_path, lines):
    assert listed(read_off(save(tmp_path / 'file', lines))) == MESH


def test_targets_beyond_the_last_graph_make_no_class(tmp_path):
    files = dict(A=['1, 2'], graph_indicator='1122', graph_labels='571')
    for name, lines in files.items():
        save(tmp_path / f'S_{name}.txt', list(lines))
    with pytest.warns(UserWarning, match='3 rows'):
        assert read_tu_data(str(tmp_path), 'S')[0].y.tolist() == [0, 1]


def test_points_without_faces(tmp_path):
    assert listed(read_obj(save(tmp_path / 'file', OBJ[:4]))) == {'pos': POS}


def test_skipped_columns_hold_any_text():
    assert parse_txt_array(['#a\t1\t2'], '\t', start=1).tolist() == [1, 2]
    assert parse_txt_array(['1\t2\t'], '\t', end=-1).tolist() == [1, 2]
    with pytest.raises(ValueError, match='line 2: a value does not fit'):
        parse_txt_array(['1', '300'], dtype=torch.uint8)
