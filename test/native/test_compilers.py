"""The native core builds with Clang for each platform, to the same bits."""
import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools.packaging.native import FLAGS, SOURCES, WARNINGS

pytestmark = pytest.mark.builds

AS_MSVC = '-DPYG_NO_GNU_EXTENSIONS'


def run(*command, cwd=None):
    result = subprocess.run([*map(str, command)], cwd=cwd, text=True,
                            capture_output=True)
    assert result.returncode == 0, result.stderr[:6000]
    return result.stdout


@pytest.fixture(scope='module')
def zig():
    return Path(pytest.importorskip('ziglang').__file__).parent


def compile_each(root, folder, command, *flags, names='*'):
    for source in sorted((root / SOURCES).rglob(f'{names}.cpp')):
        run(*command, *FLAGS, *WARNINGS, *flags, '-c', source, '-o',
            folder / f'{source.stem}.o')
    return sorted(folder.glob('*.o'))


@pytest.fixture(scope='module')
def digests():
    script = Path(__file__).with_name('core_digests.py')
    installed = json.loads(run(sys.executable, script))
    return installed, lambda core: json.loads(run(sys.executable, script, core)
                                              )


@pytest.mark.skipif(platform.system() != 'Linux' or not shutil.which('g++'),
                    reason="it links GCC's library, on Linux")
@pytest.mark.parametrize('flags', [[], [AS_MSVC, '-O0']],
                         ids=['clang', 'msvc'])
def test_each_compiler_gives_the_same_bits(root, tmp_path, zig, digests,
                                           flags):
    # Zig's own C++ library would take minutes to build.
    clang = [zig / 'zig', 'clang', '-isystem', zig / 'lib' / 'include']
    objects = compile_each(root, tmp_path, clang, '-fPIC', *flags)
    run('g++', '-shared', '-pthread', *objects, '-o', tmp_path / 'core.so')
    installed, of_core = digests
    assert len(installed) > 50 and of_core(tmp_path / 'core.so') == installed


@pytest.mark.parametrize('target, flags, magic', [
    ('aarch64-linux-gnu', [], b'\x7fELF'),
    ('aarch64-macos', [], b'\xcf\xfa\xed\xfe'),
    ('x86_64-windows-gnu', [], b'\x64\x86'),
    ('aarch64-windows-gnu', [AS_MSVC], b'\x64\xaa'),
], ids=lambda value: value if isinstance(value, str) else '')  # yapf: disable
def test_it_compiles_for_other_platforms(root, tmp_path, zig, monkeypatch,
                                         target, flags, magic):
    for cache in ('ZIG_GLOBAL_CACHE_DIR', 'ZIG_LOCAL_CACHE_DIR'):
        monkeypatch.setenv(cache, str(tmp_path / 'cache'))
    command = [zig / 'zig', 'c++', '-target', target]
    # Only the vectors differ, and this file uses most of their operators.
    names = 'gspmm' if flags else '*'
    objects = compile_each(root, tmp_path, command, '-O0',
                           '-fno-sanitize=undefined', *flags, names=names)
    assert objects and all(x.read_bytes().startswith(magic) for x in objects)
