"""Empty distributions that tell pip and uv that the extensions are there."""
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from pyg_stable._activate import SITE_DIR

VERSIONS = {
    'torch_scatter': '2.1.2',
    'torch_sparse': '0.6.18',
    'torch_cluster': '1.6.3',
    'torch_spline_conv': '1.2.2',
    'pyg_lib': '0.8.0',
}
_LOCAL = '+pyg.stable'


def add() -> Iterator[str]:
    for name, version in VERSIONS.items():
        if found := next(iter(metadata.distributions(name=name)), None):
            yield f'{name} {found.version} is there already.'
            continue
        folder = Path(SITE_DIR, f'{name}-{version}{_LOCAL}.dist-info')
        files = {
            'METADATA': f'Metadata-Version: 2.1\nName: {name}\n'
            f'Version: {version}{_LOCAL}\nSummary: Built into pyg-stable\n',
            'WHEEL':
            'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
            'INSTALLER': 'pyg-stable\n',
        }
        files['RECORD'] = ''.join(f'{folder.name}/{file},,\n'
                                  for file in [*files, 'RECORD'])
        draft = folder.with_suffix('.draft')
        draft.mkdir(exist_ok=True)
        for file, text in files.items():
            (draft / file).write_text(text)
        draft.rename(folder)
        yield f'Added a placeholder for {name} {version}.'


def remove() -> Iterator[str]:
    for name in VERSIONS:
        for folder in Path(SITE_DIR).glob(f'{name}-*{_LOCAL}.dist-info'):
            shutil.rmtree(folder)
            yield f'Removed the placeholder for {name}.'
