"""The commands that the doctor prescribes, for this very installation."""
import json
import platform
import re
import shlex
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

Found = dict[str, Any]


class _Wheels(NamedTuple):
    builds: str
    newest_python: tuple[int, int]
    packages: str


_BOTH = 'torch-scatter torch-sparse'
_ALL = f'{_BOTH} pyg-lib'

# The wheels that the READMEs of PyG and of pyg-lib announce for each PyTorch.
# A pyg-lib before 0.6 does not count, since it is too old for this PyG.
_PUBLISHED = {
    (2, 5): _Wheels('cpu cu118 cu121 cu124', (3, 12), _BOTH),
    (2, 6): _Wheels('cpu cu118 cu124 cu126', (3, 12), _BOTH),
    (2, 7): _Wheels('cpu cu118 cu126 cu128', (3, 13), _BOTH),
    (2, 8): _Wheels('cpu cu126 cu128 cu129', (3, 13), _ALL),
    (2, 9): _Wheels('cpu cu126 cu128 cu130', (3, 14), _ALL),
    (2, 10): _Wheels('cpu cu126 cu128 cu130', (3, 14), _ALL),
    (2, 11): _Wheels('cpu cu126 cu128 cu130', (3, 14), _ALL),
    (2, 12): _Wheels('cpu cu126 cu130 cu132', (3, 14), _ALL),
    (2, 13): _Wheels('cpu cu126 cu130 cu132', (3, 14), 'pyg-lib'),
}
_MACHINES = {('linux', 'x86_64'), ('win32', 'AMD64'), ('darwin', 'arm64')}


def pip(*arguments: str) -> str:
    """A plain `pip` may belong to another Python, and uv installs none."""
    if find_spec('pip') is not None:
        return shlex.join([sys.executable, '-m', 'pip', *arguments])
    rest = [argument for argument in arguments if argument != '--yes']
    return shlex.join(['uv', 'pip', *rest, '--python', sys.executable])


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r'\d+', version)[:2]))


def build_of(torch: Found) -> str:
    return f"cu{torch['cuda'].replace('.', '')}" if torch['cuda'] else 'cpu'


def install_wheel(package: str, torch: Found) -> str | None:
    """Returns `None` unless a wheel is known to exist for this set-up."""
    release, build = release_of(torch['version']), build_of(torch)
    wheels = _PUBLISHED.get((release[0], release[1]))
    # Conda's, ROCm's and nightly builds of PyTorch have other symbols.
    is_official = torch.get('installer') != 'conda' and re.fullmatch(
        r'[\d.]+(\+(cpu|cu\d+))?', torch['version'])
    if (wheels is None or not is_official
            or package not in wheels.packages.split()
            or build not in wheels.builds.split()
            or sys.version_info[:2] > wheels.newest_python
            or (sys.platform, platform.machine()) not in _MACHINES):
        return None
    index = (f'https://data.pyg.org/whl/torch-{release[0]}.{release[1]}.0+'
             f'{build}.html')
    return pip('install', '--force-reinstall', '--no-deps', '--no-index',
               package, '-f', index)


def reinstall_fork() -> str:
    """Names the place that the fork was installed from, if it is there."""
    try:
        text = metadata.distribution('pyg-stable').read_text('direct_url.json')
    except metadata.PackageNotFoundError:
        text = None
    origin = json.loads(text or '{}')
    url = urlsplit(origin.get('url', ''))
    if not url.scheme or (url.scheme == 'file'
                          and not Path(url2pathname(url.path)).exists()):
        return 'install pyg-stable again, from its clone or its git URL'

    source = origin['url']
    if vcs := origin.get('vcs_info'):
        source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
    return pip('install', '--force-reinstall', '--no-deps', source)
