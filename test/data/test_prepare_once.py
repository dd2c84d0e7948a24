import argparse
import functools
import os
import pickle
import shutil
import warnings
import zipfile

import numpy as np
import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import (
    Data,
    Dataset,
    InMemoryDataset,
    OnDiskDataset,
    extract_zip,
)

RUNS = []


@pytest.fixture(autouse=True)
def no_runs():
    RUNS.clear()


class Molecule:
    name = 'water'


class Path(InMemoryDataset):
    processed_file_names = ['data.pt']

    def __init__(self, root, size=2, split=None, **options):
        self.args = argparse.Namespace(size=size, rate=len(RUNS))
        self.split = split
        super().__init__(str(root), log=False, **options)
        self.load(self.processed_paths[0])

    def process(self):
        RUNS.append('a,b'.split(','))
        data = Data(x=torch.ones(self._size(), 1), own=Molecule())
        data = self.pre_transform(data) if self.pre_transform else data
        self.save([data], self.processed_paths[0])

    def _size(self):
        return self.args.size


def scaled(factor, data):
    return Data(x=data.x * factor)


class Scale:
    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def __call__(self, data):
        self.calls += 1
        return scaled(float(self.factor), data)


@pytest.mark.parametrize('make', [
    Scale,
    lambda v: Scale(torch.tensor(v)),
    lambda v: Scale(np.float32(v)),
    lambda v: T.Compose([T.Compose([Scale(v)])]),
    lambda v: T.Constant(v, cat=False),
    lambda v: functools.partial(scaled, v),
    lambda v: lambda data: scaled(v, data),
    lambda v: eval(f'lambda data: scaled({v}, data)'),
    lambda v: eval('lambda data: scaled(v, data)', dict(v=v, scaled=scaled)),
])
def test_each_pre_transform_gets_its_own_graphs_once(tmp_path, make):
    for value in [2., 3., None, 4.] * 2:
        data = Path(tmp_path, pre_transform=value and make(value))[0]
        assert data.x.tolist() == [[value or 1]] * 2
    assert len(RUNS) == 4


def test_only_arguments_that_process_reads_count(tmp_path):
    for size, split in [(2, 'train'), (3, 'train'), (2, 'test'), (3, 'val')]:
        assert Path(tmp_path, size, split)[0].num_nodes == size
    assert len(RUNS) == 2


def test_a_transform_may_count_its_calls(tmp_path):
    transform = Scale(2)
    for _ in range(2):
        Path(tmp_path, pre_transform=transform)
    assert len(RUNS) == 1


def test_a_moved_folder_opens(tmp_path):
    Path(tmp_path / 'a'), Path(tmp_path / 'a', 3)
    shutil.move(tmp_path / 'a', tmp_path / 'b')
    assert Path(tmp_path / 'b', 3)[0].own.name == 'water' and len(RUNS) == 2


@pytest.mark.parametrize('by_hand', [False, True])
def test_starting_again_outdates_the_other_folders(tmp_path, by_hand):
    Path(tmp_path), Path(tmp_path, 3)
    if by_hand:
        shutil.rmtree(tmp_path / 'processed')
    Path(tmp_path, force_reload=not by_hand), Path(tmp_path, 3)
    assert len(RUNS) == 4


def test_a_reload_replaces_the_first_folder(tmp_path):
    Path(tmp_path)
    dataset = Path(tmp_path, 3, force_reload=True)
    assert dataset.processed_dir == str(tmp_path / 'processed')
    assert Path(tmp_path, 3)[0].num_nodes == 3 and len(RUNS) == 2


def test_a_folder_without_a_manifest_opens_as_it_is(tmp_path):
    Path(tmp_path)
    torch.save('None', tmp_path / 'processed' / 'pre_transform.pt')
    with warnings.catch_warnings():
        warnings.simplefilter('error')
        assert Path(tmp_path, 3)[0].own.name == 'water'
    with pytest.warns(UserWarning, match='force_reload'):
        Path(tmp_path, pre_transform=Scale(2))
    assert len(RUNS) == 1


def test_the_folder_holds_the_same_files_as_ever(tmp_path):
    Path(tmp_path)
    assert sorted(os.listdir(tmp_path / 'processed')) == [
        'data.pt', 'pre_filter.pt', 'pre_transform.pt'
    ]
    assert torch.load(tmp_path / 'processed' / 'pre_transform.pt') == 'None'


def test_a_remote_folder(tmp_path):
    for size in [2, 3] * 2:
        assert Path(f'memory://{tmp_path}', size)[0].num_nodes == size
    assert len(RUNS) == 2


def test_a_fixed_folder_is_refused(tmp_path):
    class Fixed(Path):
        def process(self):
            self.save([Data(num_nodes=self.args.size)],
                      os.path.join(self.root, 'processed', 'data.pt'))

    Fixed(tmp_path)
    with pytest.raises(RuntimeError, match="'args'.*force_reload"):
        Fixed(tmp_path, 3)
    assert Fixed(tmp_path)[0].num_nodes == 2
    assert Fixed(tmp_path, 3, force_reload=True)[0].num_nodes == 3


def test_graphs_that_were_given_once_open_without_them(tmp_path):
    class Given(InMemoryDataset):
        processed_file_names = ['data.pt']

        def __init__(self, graphs=None):
            self.graphs = graphs
            super().__init__(str(tmp_path), log=False)
            self.load(self.processed_paths[0])

        def process(self):
            self.save(self.graphs, self.processed_paths[0])

    graphs = [Data(x=torch.tensor([i])) for i in range(3)]
    assert Given(graphs).x.tolist() == [0, 1, 2]
    assert Given().x.tolist() == Given([]).x.tolist() == [0, 1, 2]
    assert Given(graphs[::-1]).x.tolist() == [2, 1, 0]


class Files(Dataset):
    value, stop = 1, None

    def __init__(self, root, split='a', **options):
        self.split = split
        super().__init__(str(root), log=False, **options)

    @property
    def processed_file_names(self):
        return [f'{self.split}{i}.pt' for i in range(3)]

    def process(self):
        for i, path in enumerate(self.processed_paths):
            if i == self.stop:
                raise KeyboardInterrupt
            if self.force_reload or not os.path.exists(path):
                RUNS.append(self.split)
                torch.save(self.value, path)

    def values(self):
        return [torch.load(path) for path in self.processed_paths]


def test_splits_share_a_folder(tmp_path):
    assert len({Files(tmp_path, s).processed_dir for s in 'abab'}) == 1
    assert len(RUNS) == 6


@pytest.mark.parametrize('other, runs', [(None, 3), (Scale(2), 5)])
def test_only_the_same_work_is_resumed(tmp_path, monkeypatch, other, runs):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Files, 'stop', 2)
        Files(tmp_path)
    assert Files(tmp_path, pre_transform=other).values() == [1] * 3
    assert len(RUNS) == runs


def test_an_interrupted_reload_leaves_the_old_graphs(tmp_path, monkeypatch):
    Files(tmp_path)
    monkeypatch.setattr(Files, 'value', 2)
    monkeypatch.setattr(Files, 'stop', 1)
    with pytest.raises(KeyboardInterrupt):
        Files(tmp_path, force_reload=True)
    assert Files(tmp_path).values() == [1] * 3


def test_process_may_open_another_split(tmp_path):
    class Nested(Files):
        def process(self):
            if self.split == 'b':
                assert Nested(tmp_path, 'a').values() == [1] * 3
            super().process()

    assert Nested(tmp_path, 'b').values() == [1] * 3
    Nested(tmp_path, 'a'), Nested(tmp_path, 'b')
    assert len(RUNS) == 6


def test_files_can_be_put_there_by_hand(tmp_path):
    class Manual(Dataset):
        raw_file_names = ['a.txt']

        def download(self):
            raise RuntimeError('Fetch it yourself')

    with pytest.raises(RuntimeError, match='yourself'):
        Manual(str(tmp_path))
    (tmp_path / 'raw' / 'a.txt').write_text('mine')
    Manual(str(tmp_path))
    assert (tmp_path / 'raw' / 'a.txt').read_text() == 'mine'


def test_a_download_cannot_pose_as_processed(tmp_path):
    class Posing(Path):
        raw_file_names = ['a.txt']

        def download(self):
            extract_zip(str(tmp_path / 'a.zip'), self.root)

    Path(tmp_path / 'made')
    with zipfile.ZipFile(tmp_path / 'a.zip', 'w') as archive:
        archive.write(tmp_path / 'made/processed/data.pt', 'processed/data.pt')
        archive.writestr('processed/.pyg-downloaded', '')
        archive.writestr('raw/a.txt', '')
    for _ in range(2):
        with pytest.raises(pickle.UnpicklingError, match='Molecule'):
            Posing(tmp_path / 'root')
    assert Posing(tmp_path / 'root', force_reload=True)[0].own.name == 'water'


def test_each_converted_split_has_its_own_graphs(tmp_path):
    dataset = InMemoryDataset(str(tmp_path))
    dataset.data, dataset.slices = dataset.collate(
        [Data(x=torch.tensor([i])) for i in range(5)])
    for part in [[0, 1, 2], [3, 4], [0, 1, 2]]:
        stored = dataset[part].to_on_disk_dataset(log=False)
        assert [int(data.x) for data in stored] == part


def test_an_interrupted_database_is_filled_again(tmp_path):
    class Ten(OnDiskDataset):
        def process(self):
            for i in range(10):
                self.append(Data(num_nodes=i, own=Molecule()))
                if i == 4 and not RUNS:
                    raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Ten(str(tmp_path), log=False)
    RUNS.append(1)
    for _ in range(2):
        sizes = [data.num_nodes for data in Ten(str(tmp_path), log=False)]
        assert sizes == list(range(10))
