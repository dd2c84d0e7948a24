import bz2
import gzip
import io
import os
import tarfile
import zipfile

import pytest
import torch

from torch_geometric.data import (
    extract_bz2,
    extract_gz,
    extract_tar,
    extract_zip,
)
from torch_geometric.io import fs


class Unsavable:
    def __reduce__(self):
        raise OSError('No space left')


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = str(tmp_path / 'x.pt')
    fs.torch_save(torch.ones(2), path)
    os.chmod(path, 0o640)
    with pytest.raises(OSError, match='No space'):
        fs.torch_save([torch.ones(3), Unsavable()], path)
    assert torch.load(path).tolist() == [1, 1]

    os.symlink(path, tmp_path / 'link.pt')
    fs.torch_save(torch.ones(1), str(tmp_path / 'link.pt'))
    assert torch.load(path).tolist() == [1]
    assert os.stat(path).st_mode & 0o777 == 0o640
    assert sorted(os.listdir(tmp_path)) == ['link.pt', 'x.pt']


@pytest.mark.parametrize('extract, codec', [(extract_gz, gzip),
                                            (extract_bz2, bz2)])
def test_one_packed_file(tmp_path, extract, codec):
    (tmp_path / 'a.txt').write_text('mine')
    packed = codec.compress(b'packed')
    (tmp_path / 'a.txt.z').write_bytes(packed)
    extract(str(tmp_path / 'a.txt.z'), str(tmp_path / 'out'))
    (tmp_path / 'a.txt.z').write_bytes(packed[:-9])
    with pytest.raises(EOFError):
        extract(str(tmp_path / 'a.txt.z'), str(tmp_path / 'out'))
    assert (tmp_path / 'a.txt').read_text() == 'mine'
    assert (tmp_path / 'out' / 'a.txt').read_text() == 'packed'


def pack(path, members):
    if path.suffix == '.zip':
        with zipfile.ZipFile(path, 'w') as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return str(path)
    with tarfile.open(path, 'w:gz') as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return str(path)


def test_an_archive_joins_the_folder_whole_or_not_at_all(tmp_path):
    out = tmp_path / 'out'
    extract_tar(pack(tmp_path / 'a.tar.gz', {'d/a': b'1', 'd/b': b'2'}), out)
    path = tmp_path / 'b.zip'
    extract_zip(pack(path, {'d/b': b'3', 'c': b'4'}), out)
    pack(path, {'d/a': b'5', 'e': b'sound'})
    path.write_bytes(path.read_bytes().replace(b'sound', b'wrong'))
    with pytest.raises(zipfile.BadZipFile):
        extract_zip(str(path), out)
    found = {p.name: p.read_text() for p in out.rglob('*') if p.is_file()}
    assert found == {'a': '1', 'b': '3', 'c': '4'}


@pytest.mark.parametrize('name', ['a.zip', 'a.tar.gz'])
def test_an_archive_stays_in_its_folder(tmp_path, name):
    (tmp_path / 'out').mkdir()
    path = pack(tmp_path / name, {'../outside': b'1'})
    with pytest.raises(ValueError, match='Do not trust'):
        fs.cp(path, str(tmp_path / 'out'), extract=True)
    assert not (tmp_path / 'outside').exists()
