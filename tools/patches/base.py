"""Finds the pinned PyG release and reads it, without importing it."""
import base64
import hashlib
from dataclasses import dataclass, field
from importlib import metadata

from tools import ForkError

NAME = 'torch-geometric'
VERSION = '2.8.1'
REQUIREMENT = f'{NAME}==={VERSION}'
# `tree_digest` of the package in the published wheel.
DIGEST = '762a04d17e24656b608d6313c31e6a70a0fcddff98e4b4766e9a4d781eb4a1f9'
PACKAGE = 'torch_geometric/'

Tree = dict[str, bytes]


@dataclass(frozen=True)
class Base:
    """Upstream's package, with paths relative to ``torch_geometric/``."""
    files: Tree
    metadata: str = ''
    license: str = ''
    # Files that no longer match the record of their own installation.
    altered: list[str] = field(default_factory=list)

    def lines(self, path: str) -> list[str]:
        return split_lines(self.files[path])


def split_lines(content: bytes) -> list[str]:
    """Splits at newlines only, so that `join_lines` restores every byte."""
    return content.decode().split('\n')


def join_lines(lines: list[str]) -> bytes:
    return '\n'.join(lines).encode()


def tree_digest(files: Tree) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(path.encode() + hashlib.sha256(files[path]).digest())
    return digest.hexdigest()


def load_base() -> Base:
    return read_base(_find_distribution())


def read_base(dist: metadata.Distribution) -> Base:
    files, altered = {}, []
    for entry in dist.files or []:
        name = entry.as_posix()
        if not name.startswith(PACKAGE) or '__pycache__' in entry.parts:
            continue
        path = name.removeprefix(PACKAGE)
        try:
            files[path] = entry.read_binary()
        except FileNotFoundError:
            altered.append(path)
            continue
        if entry.hash and entry.hash.value != _record_hash(files[path]):
            altered.append(path)
    return Base(files, _read(dist, 'METADATA'),
                _read(dist, 'licenses/LICENSE'), altered)


def name_of(dist: metadata.Distribution) -> str:
    return (dist.metadata['Name'] or '').lower().replace('_', '-')


def _find_distribution() -> metadata.Distribution:
    # A look-up by name would be answered by an installed pyg-stable.
    for dist in metadata.distributions():
        if name_of(dist) == NAME and dist.version == VERSION:
            return dist
    raise ForkError(f"The base, PyG {VERSION}, is not installed. "
                    f"Run: pip install --no-deps '{REQUIREMENT}'")


def _read(dist: metadata.Distribution, name: str) -> str:
    text = dist.read_text(name)
    if text is None:
        raise ForkError(f"The installed base has no '{name}'. Run: pip "
                        f"install --force-reinstall --no-deps '{REQUIREMENT}'")
    return text


def _record_hash(content: bytes) -> str:
    digest = hashlib.sha256(content).digest()
    return base64.urlsafe_b64encode(digest).rstrip(b'=').decode()
