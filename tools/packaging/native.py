"""Compiles the native core, a plain shared library that `ctypes` loads."""
import contextlib
import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools.command.build_ext import customize_compiler, new_compiler
from setuptools.errors import BaseError, CCompilerError, SetupError

SOURCES = Path('torch_geometric/_ops/backends/native/csrc')
LIBRARY = '_ops/backends/native/core.' + ('dll'
                                          if sys.platform == 'win32' else 'so')

# No flag may change a result: a fused multiply-add rounds in another way.
# Debug information would hold the path of the build. What takes a vector is
# inlined, so the warning on how one is passed does not apply.
FLAGS = ('-std=c++17', '-O3', '-g0', '-ffp-contract=off', '-fopenmp-simd',
         '-fvisibility=hidden', '-pthread', '-Wno-psabi')
MSVC_FLAGS = ('/std:c++17', '/O2', '/EHsc', '/fp:precise')
WARNINGS = ('-Wall', '-Wextra', '-Wpedantic', '-Werror')


def build_if_possible(root: Path, target: Path) -> None:
    """`PYG_STABLE_NATIVE=0` leaves the core out, and `=1` demands it."""
    wanted = os.environ.get('PYG_STABLE_NATIVE', '')
    if wanted not in ('', '0', '1'):
        raise SetupError(f"PYG_STABLE_NATIVE must be 0 or 1 (got '{wanted}')")
    if wanted == '0':
        return
    try:
        compile_core(root, target)
    except (BaseError, CCompilerError) as error:
        target.unlink(missing_ok=True)
        problem = f'pyg-stable: the native core was not compiled ({error}).'
        if wanted == '1':
            raise SetupError(f'{problem} Install a C++17 compiler, or unset '
                             f'PYG_STABLE_NATIVE.') from None
        _tell_user(f'{problem} Everything works without it, but layers, '
                   f'sampling and point clouds are slower. For full speed, '
                   f'install a C++17 compiler, and then pyg-stable again.')


def _tell_user(message: str) -> None:
    print(message, file=sys.stderr)
    if not sys.stderr.isatty():  # An installer hides what a good build prints.
        terminal = 'CONOUT$' if sys.platform == 'win32' else '/dev/tty'
        with contextlib.suppress(OSError), open(terminal, 'w') as file:
            print(f'\n{message}', file=file)


def compile_core(root: Path, target: Path, extra: Sequence[str] = ()) -> None:
    """Builds with the compiler that `CXX` names, or with Python's own."""
    compiler = new_compiler()
    customize_compiler(compiler)
    is_msvc = compiler.compiler_type == 'msvc'
    flags = [*(MSVC_FLAGS if is_msvc else FLAGS), *extra]
    with tempfile.TemporaryDirectory() as folder:

        def compile_one(source: Path) -> str:
            return compiler.compile([str(source)], folder,
                                    extra_postargs=flags)[0]

        first, *rest = sorted((root / SOURCES).rglob('*.cpp'))
        objects = [compile_one(first)]  # This sets the compiler up.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects += pool.map(compile_one, rest)
        compiler.link_shared_object(objects, str(target), target_lang='c++',
                                    extra_postargs=[] if is_msvc else flags)


if __name__ == '__main__':
    # Builds in a work tree, or in the repository only to see no warning.
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(sys.argv[1]) if sys.argv[1:] else None
        compile_core(tree or Path(),
                     (tree or Path(scratch)) / 'torch_geometric' / LIBRARY,
                     WARNINGS)
