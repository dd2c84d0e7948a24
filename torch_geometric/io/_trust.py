r"""Tells what a dataset has processed itself from all other files."""
import os
import os.path as osp
from collections.abc import Collection

MARK = '.pyg-downloaded'  # Lists the files beside it that came in a download.

_PROCESSED: set[str] = set()
_RAW: set[str] = set()


def trust(folder: str) -> None:
    _PROCESSED.add(_plain(folder))


def distrust(folder: str) -> None:
    r"""For a folder of raw files that lies within a trusted one."""
    _RAW.add(_plain(folder))


def is_trusted(path: str) -> bool:
    path = folder = _plain(path)
    while folder != (folder := osp.dirname(folder)):
        if folder in _PROCESSED:
            return osp.basename(path) not in _marked(osp.dirname(path))
        if folder in _RAW:
            break
    return False


def mark_downloaded(path: str) -> None:
    os.makedirs(osp.dirname(path), exist_ok=True)
    with open(osp.join(osp.dirname(path), MARK), 'ab') as file:
        file.write(os.fsencode(osp.basename(path)) + b'\0')


def unmark(folder: str, names: Collection[str]) -> None:
    if marked := _marked(folder):
        with open(osp.join(folder, MARK), 'wb') as file:
            file.writelines(
                os.fsencode(name) + b'\0' for name in marked - set(names))


def _marked(folder: str) -> set[str]:
    if not osp.exists(path := osp.join(folder, MARK)):
        return set()
    with open(path, 'rb') as file:
        return set(os.fsdecode(file.read()).split('\0')[:-1])


def _plain(path: str) -> str:
    return osp.abspath(osp.expanduser(path))
