"""Describes each patch for the manual."""
from pathlib import Path

from tools.base import PACKAGE
from tools.patch import Patch, load_patches


def patch_list(root: Path) -> str:
    patches = sorted(load_patches(root), key=lambda patch: patch.name)
    return '\n\n'.join(map(_section, patches))


def _section(patch: Patch) -> str:
    facts = {
        'Requires': [f'[{name}](#{name})' for name in patch.requires],
        'Edits': sorted({f'`{hunk.path}`' for hunk in patch.hunks}),
        'Adds': [f'`{path.removeprefix(PACKAGE)}`' for path in patch.files],
    }  # yapf: disable
    why = patch.message.removeprefix(patch.subject)
    lines = [f'## {patch.name}', '', f'**{patch.subject}.**{why}', '']
    lines += [
        f"- {name}: {', '.join(items)}" for name, items in facts.items()
        if items
    ]
    return '\n'.join(lines)
