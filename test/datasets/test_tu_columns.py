import pytest

import torch_geometric.transforms as T
from torch_geometric.datasets import TUDataset

FILES = {
    'A': '1, 2\n2, 1\n',
    'graph_indicator': '1\n1\n2\n',
    'graph_labels': '0\n1\n',
    'node_attributes': '1, 2\n3, 4\n5, 6\n',
    'node_labels': '0\n1\n0\n',
}


@pytest.mark.parametrize('transform, without, whole', [
    (T.OneHotDegree(2, cat=False), [0, 1, 0], [0, 1, 0]),
    (T.OneHotDegree(3, cat=False), [0, 1, 0, 0], [0, 1, 0, 0]),
    (T.OneHotDegree(1), [1, 0, 0, 1], [1, 2, 1, 0, 0, 1]),
    (T.NormalizeFeatures(), [1, 0], [.25, .5, .25, 0]),
    (T.Compose([T.OneHotDegree(1), T.VirtualNode()]), [1, 0, 0, 1
                                                       ], [1, 2, 1, 0, 0, 1]),
])
def test_only_the_attributes_are_left_out(tmp_path, transform, without, whole):
    (raw := tmp_path / 'S' / 'raw').mkdir(parents=True)
    for name, text in FILES.items():
        (raw / f'S_{name}.txt').write_text(text)
    for wanted, row in [(False, without), (True, whole)]:
        dataset = TUDataset(str(tmp_path), 'S', pre_transform=transform,
                            use_node_attr=wanted)
        assert dataset[0].x[0].tolist() == row
