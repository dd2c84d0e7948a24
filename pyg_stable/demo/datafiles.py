"""Checks the real data sets, and copies them to where PyG may write."""
import hashlib
from collections.abc import Mapping
from pathlib import Path

# The start of each file's SHA-256. The manual gives their sources.
CHECKSUMS = {
    'Heterophilous/tolokers/raw/tolokers.npz': 'dacf3ac94cec',
    'Planetoid/Cora/raw/ind.cora.allx': '9419ba2f26f5',
    'Planetoid/Cora/raw/ind.cora.ally': '2b998f5cc7fe',
    'Planetoid/Cora/raw/ind.cora.graph': '58f13302f39d',
    'Planetoid/Cora/raw/ind.cora.test.index': '85b8b6113ac8',
    'Planetoid/Cora/raw/ind.cora.tx': 'b9afbaa4a400',
    'Planetoid/Cora/raw/ind.cora.ty': '41f5ac76596a',
    'Planetoid/Cora/raw/ind.cora.x': '23cfa55d91c6',
    'Planetoid/Cora/raw/ind.cora.y': '94465c14eb53',
    'TU/MUTAG/raw/MUTAG_A.txt': '9bd6659c75de',
    'TU/MUTAG/raw/MUTAG_graph_indicator.txt': 'f7ebaadf5827',
    'TU/MUTAG/raw/MUTAG_graph_labels.txt': 'a9ba847df77e',
    'TU/MUTAG/raw/MUTAG_node_labels.txt': '42a76ae678fe',
    'TU/PROTEINS/raw/PROTEINS_A.txt': 'd22094b9c284',
    'TU/PROTEINS/raw/PROTEINS_graph_indicator.txt': 'b47e47672710',
    'TU/PROTEINS/raw/PROTEINS_graph_labels.txt': '8186f9b6ab64',
    'TU/PROTEINS/raw/PROTEINS_node_labels.txt': '8183f6f8b6e6',
}
_CURE = 'See docs/benchmarks.md for the layout and the sources.'


class DataError(Exception):
    """A data file is missing or damaged."""


def copy_verified(source: Path, target: Path,
                  checksums: Mapping[str, str] = CHECKSUMS) -> None:
    if not source.is_dir():
        raise DataError(f"the data folder {source} does not exist or is not "
                        f"a folder. {_CURE}")
    problems = []
    for name, expected in checksums.items():
        try:
            content = (source / name).read_bytes()
        except FileNotFoundError:
            problems.append(f'{source / name} is missing')
        except OSError as error:
            problems.append(f'{source / name} cannot be read: '
                            f'{error.strerror}')
        else:
            if _checksum(name, content) != expected:
                problems.append(f'{source / name} is damaged: it differs '
                                f'from the published file')
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content)
    if problems:
        listing = ''.join(f'  {problem}\n' for problem in problems)
        raise DataError(f'the datasets cannot be used:\n{listing}{_CURE}')


def _checksum(name: str, content: bytes) -> str:
    if name.endswith(('.txt', '.index')):  # Line endings may differ.
        content = b' '.join(content.split())
    return hashlib.sha256(content).hexdigest()[:12]
