"""The native core under AddressSanitizer and UBSan."""
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import torch_geometric
from tools.packaging.native import LIBRARY

BUILD = ('import pathlib, sys, tools.packaging.native as n; '
         'n.compile_core(pathlib.Path.cwd(), sys.argv[1], sys.argv[2:])')
SANITIZE = [
    '-O1', '-g1', '-fsanitize=address,undefined,float-cast-overflow',
    '-fno-sanitize-recover=all', '-D_GLIBCXX_ASSERTIONS'
]
CALLS = int(os.environ.get('CALLS', 3000))


def runtime(name):
    if sys.platform != 'linux' or not shutil.which('g++'):
        pytest.skip('needs g++ on Linux')
    path = subprocess.check_output(['g++', f'-print-file-name={name}'],
                                   text=True).strip()
    if not os.path.isabs(path):
        pytest.skip(f'g++ has no {name}')
    return path


def python(*args, cwd, **variables):
    result = subprocess.run([sys.executable, *map(str, args)], cwd=cwd,
                            env=os.environ | variables, text=True,
                            capture_output=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[:6000]
    return result.stdout


# The installed core runs the widest vectors, so these cover the other two.
@pytest.mark.builds
@pytest.mark.parametrize('bits', [128, 256])
def test_no_input_makes_it_misbehave(root, tmp_path, bits):
    variables = dict(
        LD_PRELOAD=f"{runtime('libasan.so')} {runtime('libstdc++.so')}",
        ASAN_OPTIONS='detect_leaks=0', PYTHONMALLOC='malloc',
        PYTHONPATH=str(tmp_path), PYG_STABLE='0')
    package = tmp_path / 'torch_geometric'
    shutil.copytree(Path(torch_geometric.__file__).parent, package)
    # In this process, another test's imports may have replaced `distutils`.
    python('-c', BUILD, package / LIBRARY, *SANITIZE,
           f'-DPYG_MAX_VECTOR_BITS={bits}', cwd=root)

    here = Path(__file__).parent
    endings = json.loads(
        python(here / 'fuzz_core.py', package / LIBRARY, CALLS, cwd=tmp_path,
               **variables))
    assert len(endings) == 52 and min(endings.values()) > CALLS / 20

    python('-m', 'pytest', '-p', 'no:cacheprovider', '--noconftest',
           here / 'test_installed_core.py', cwd=tmp_path, **variables)
