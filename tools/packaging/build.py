"""The setuptools commands and metadata that put the fork into a wheel."""
import email
import json
import re
import shutil
from pathlib import Path
from typing import Any

from setuptools import Command
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.errors import SetupError

from pyg_stable.extensions.finder import PACKAGES
from tools import ForkError
from tools.packaging.native import LIBRARY, build_if_possible
from tools.packaging.stubs import forwarding_stubs
from tools.patches.assemble import assemble, write_tree
from tools.patches.base import PACKAGE, Base, load_base
from tools.patches.patch import load_patches

ROOT = Path(__file__).resolve().parents[2]
PRIVATE = Path('pyg_stable', '_fork')
METIS = 'pymetis>=2025.2'
# Where it has no wheel, it would make every install need a compiler.
HAS_METIS_WHEEL = ('python_version < "3.15" and (sys_platform == "darwin" or '
                   'sys_platform == "linux" and platform_machine == "x86_64")')
OWN_REQUIREMENTS = [
    'torch>=2.5', 'numpy', 'scipy', 'tabulate',
    'packaging',  # For `torch_geometric.testing`, which `check_layer` uses.
    f'{METIS}; {HAS_METIS_WHEEL}'
]
OWN_EXTRAS = {'metis': [METIS]}


def setup_arguments() -> dict[str, Any]:
    try:
        base = load_base()
    except ForkError as error:
        raise SystemExit(f'error: {error}') from None
    required, extras = _upstream_requirements(base)
    return {
        'install_requires': sorted({*required, *OWN_REQUIREMENTS}),
        'extras_require': extras | OWN_EXTRAS,
        'cmdclass': {
            'build_py': BuildFork,
            'bdist_wheel': CleanWheel,
            'editable_wheel': RefuseEditable,
            'develop': RefuseEditable,
        },
    }


def _upstream_requirements(
        base: Base) -> tuple[list[str], dict[str, list[str]]]:
    required: list[str] = []
    extras: dict[str, list[str]] = {}
    metadata = email.message_from_string(base.metadata)
    for line in metadata.get_all('Requires-Dist', []):
        # Extras that include each other must not pull in stock PyG.
        line = line.replace('torch_geometric[', 'pyg-stable[')
        if extra := re.fullmatch(r'(.*?) *; *extra == "(.*)"', line):
            extras.setdefault(extra[2], []).append(extra[1])
        else:
            required.append(line)
    return required, extras


class BuildFork(build_py):
    def run(self) -> None:
        try:
            base = load_base()
            package = assemble(ROOT, base)
        except ForkError as error:
            raise SetupError(str(error)) from None

        target = Path(self.build_lib)
        shutil.rmtree(target, ignore_errors=True)  # Files of an older build.
        super().run()

        private = target / PRIVATE
        write_tree(package, private / PACKAGE)
        write_tree(
            forwarding_stubs(package, '.'.join((PRIVATE / PACKAGE).parts)),
            target / 'torch_geometric-stubs')
        (target / 'pyg_stable' / 'py.typed').touch()
        build_if_possible(ROOT, private / PACKAGE / LIBRARY)
        write_tree(
            {
                'METADATA': base.metadata.encode(),
                'LICENSE': base.license.encode(),
            }, private / 'upstream-info')
        subjects = {patch.name: patch.subject for patch in load_patches(ROOT)}
        (private / 'patches.json').write_text(json.dumps(subjects, indent=0))
        startup = ROOT / 'pyg_stable' / 'startup'
        for path in startup.iterdir():
            if path.is_file() and path.suffix != '.in':
                shutil.copyfile(path, target / path.name)
        shim = (startup / 'extension.py.in').read_text()
        for name in PACKAGES:
            (target / f'{name}.py').write_text(shim.format(name=name))


class CleanWheel(bdist_wheel):
    def run(self) -> None:
        if self.bdist_dir:  # An interrupted build leaves its files here.
            shutil.rmtree(self.bdist_dir, ignore_errors=True)
        super().run()

    def get_tag(self) -> tuple[str, str, str]:
        """The core calls nothing of Python's, so only the platform counts."""
        built = Path(self.get_finalized_command('build_py').build_lib)
        self.root_is_pure = not (built / PRIVATE / PACKAGE / LIBRARY).exists()
        return 'py3', 'none', super().get_tag()[2]


class RefuseEditable(Command):
    """An editable install has no edited tree, so it would give stock PyG."""
    user_options = [('dist-dir=', 'd', ''), ('no-deps', 'N', '')]

    def initialize_options(self) -> None:
        self.dist_dir = self.no_deps = None

    def finalize_options(self) -> None:
        raise SetupError(
            "pyg-stable cannot be installed in editable mode: its package is "
            "assembled at build time. Run 'pip install .' without '-e'. To "
            "edit the fork, run 'make work' (see CONTRIBUTING.md).")

    def run(self) -> None:
        pass
