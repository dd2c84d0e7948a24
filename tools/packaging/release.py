"""Builds and checks the sdist and the two wheels of the last commit."""
import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tools import ForkError
from tools.git import git, require_committed
from tools.packaging.native import LIBRARY


def release(root: Path) -> list[str]:
    """Returns a line of `sha256sum` for each file that it has written."""
    require_committed(root)
    date = git(root, 'log', '-1', '--format=%ct').decode().strip()
    with tempfile.TemporaryDirectory() as name:
        # The first wheel is made from the sdist, the second from the tree.
        first = _build(root, Path(name, 'first'), date, '1')
        wheel, = _build(root, Path(name, 'second'), date, '1',
                        '--wheel').iterdir()
        if wheel.read_bytes() != (first / wheel.name).read_bytes():
            raise ForkError(f"Two builds of {wheel.name} differ. See whether "
                            f"MANIFEST.in leaves a file out of the sdist.")
        pure, = _build(root, Path(name, 'pure'), date, '0',
                       '--wheel').iterdir()
        _check_pair(wheel, pure)
        shutil.copy(pure, first)
        _python(first, 'twine', 'check', '--strict', *os.listdir(first))

        target = root / 'build' / 'release'
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(first, target)
    return [
        f'{hashlib.sha256(path.read_bytes()).hexdigest()}  '
        f'{path.relative_to(root)}' for path in sorted(target.iterdir())
    ]


def _check_pair(platform: Path, pure: Path) -> None:
    """The core must load, and be all that one wheel has over the other."""
    with zipfile.ZipFile(platform) as one, zipfile.ZipFile(pure) as other:
        extra = set(one.namelist()) ^ set(other.namelist())
        if len(extra) != 1 or not min(extra).endswith(LIBRARY):
            raise ForkError(f"The wheels must differ by the native core "
                            f"alone, but differ by {sorted(extra)}.")
        core = one.extract(min(extra), platform.parent)
    try:
        ctypes.CDLL(core)
    except OSError as error:
        raise ForkError(f"The native core does not load: {error}") from None


def _build(root: Path, folder: Path, date: str, native: str, *options:
           str) -> Path:
    # A wheel records the mode and the date of each file.
    umask = os.umask(0o022)
    try:
        git(root, 'clone', '--quiet', '--shared', '.', str(folder))
        _python(folder, 'build', '--no-isolation', *options,
                SOURCE_DATE_EPOCH=date, PYG_STABLE_NATIVE=native)
    finally:
        os.umask(umask)
    return folder / 'dist'


def _python(folder: Path, *args: str, **variables: str) -> None:
    result = subprocess.run([sys.executable, '-m', *args], cwd=folder,
                            env=os.environ | variables, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode != 0:
        raise ForkError(f"'{' '.join(args)}' failed:\n{result.stdout[-2000:]}")
