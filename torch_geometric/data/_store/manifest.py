r"""Records what each processed file was made with.

The manifest is a member of the archive :obj:`pre_transform.pt`. So a dataset
that counts its files finds no new one, and a release without manifests drops
it when it processes again.
"""
import io
import json
import os.path as osp
import zipfile
from dataclasses import asdict, dataclass, field
from typing import Any
from uuid import uuid4

import fsspec

from torch_geometric.data._store.fingerprint import Parts
from torch_geometric.io._atomic import whole_file
from torch_geometric.io._strict import load_torch

FORMAT = 1
NOTES = ('pre_transform.pt', 'pre_filter.pt')
MAX_NAMES = 1000

_MEMBER = 'manifest.json'


@dataclass
class Entry:
    r"""One finished call of :meth:`process`."""
    files: list[str]
    arguments: list[str]
    parts: Parts
    token: str = field(default_factory=lambda: uuid4().hex)


def read_manifest(folder: str) -> list[Entry]:
    path = osp.join(folder, NOTES[0])
    try:
        with fsspec.open(path) as file, zipfile.ZipFile(file) as archive:
            if (name := _member(archive)) not in archive.namelist():
                return []
            manifest = json.loads(archive.read(name))
    except (FileNotFoundError, zipfile.BadZipFile):
        return []
    if manifest['format'] > FORMAT:
        raise RuntimeError(
            f"'{folder}' was processed by a newer release, in format "
            f"{manifest['format']}. Upgrade, or pass 'force_reload=True'")
    return [Entry(**entry) for entry in manifest['entries']]


def write_manifest(folder: str, entries: list[Entry]) -> None:
    r"""Adds the manifest to a note that has just been saved."""
    path = osp.join(folder, NOTES[0])
    with fsspec.open(path) as file:
        note = io.BytesIO(file.read())
    manifest = dict(format=FORMAT, entries=list(map(asdict, entries)))
    with zipfile.ZipFile(note, 'a') as archive:
        archive.writestr(_member(archive), json.dumps(manifest))
    with whole_file(path) as file:
        file.write(note.getvalue())


def read_note(path: str) -> Any:
    r"""A note holds a string, so it is data wherever it lies."""
    with open(path, 'rb') as file:
        return load_torch(file)


def _member(archive: zipfile.ZipFile) -> str:
    # PyTorch wants all members in one folder.
    return f"{archive.namelist()[0].partition('/')[0]}/{_MEMBER}"
