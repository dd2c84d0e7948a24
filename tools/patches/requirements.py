"""Finds the patches that import a module of a patch they do not require."""
import re
from pathlib import Path

from tools.patches.patch import Patch, with_requirements

_IMPORT = re.compile(r'^ *from (torch_geometric[\w.]*) import (\([^)]*|.*)',
                     re.MULTILINE)


def used_patches(root: Path, patch: Patch, patches: list[Patch]) -> set[str]:
    """Returns the other patches whose modules it imports."""
    owners = {
        path.removesuffix('.py').removesuffix('/__init__').replace('/', '.'):
        other.name
        for other in patches
        for path in other.files
    }
    texts = ['\n'.join(hunk.lines) for hunk in patch.hunks]
    texts += [(root / path).read_text(encoding='utf-8') for path in patch.files
              if (root / path).is_file()]
    modules = set()
    for module, names in _IMPORT.findall('\n'.join(texts)):
        modules.add(module)
        modules.update(f'{module}.{n}' for n in re.findall(r'\w+', names))
    return {owners[name] for name in modules & owners.keys()} - {patch.name}


def find_unrequired(root: Path, patches: list[Patch]) -> list[str]:
    problems = []
    for patch in patches:
        chain = {p.name for p in with_requirements(patches, {patch.name})}
        problems += [
            f"{patch.path} imports a module of '{name}'. Add 'Requires: "
            f"{name}'."
            for name in sorted(used_patches(root, patch, patches) - chain)
        ]
    return problems
