"""Describes each patch for the manual, with its edits as an ordinary diff."""
import itertools
import re
from pathlib import Path

from tools.patches.base import PACKAGE, Base, split_lines
from tools.patches.diff import patch_diff
from tools.patches.patch import Patch, load_patches, with_requirements

_TEST_HELPERS = f'{PACKAGE}testing/'


def patch_list(root: Path, base: Base) -> str:
    patches = load_patches(root)
    sections = []
    by_path = sorted(patches, key=lambda patch: (patch.folder, patch.name))
    for folder, members in itertools.groupby(by_path, lambda p: p.folder):
        sections.append(f'## {folder}/')
        sections += [_section(root, base, patches, one) for one in members]
    return '\n\n'.join(sections)


def lines_to_review(root: Path, patches: list[Patch], name: str) -> int:
    """Counts what it and its requirements add or remove, without tests."""
    count = 0
    for patch in with_requirements(patches, {name}):
        count += sum(len(h.lines) + h.stop - h.start for h in patch.hunks)
        count += sum(
            len(split_lines((root / path).read_bytes()))
            for path in patch.files
            if path.startswith(PACKAGE) and not path.startswith(_TEST_HELPERS))
    return count


def _section(root: Path, base: Base, patches: list[Patch],
             patch: Patch) -> str:
    facts = {
        'Upstream': re.sub(r'https://\S*\w', r'<\g<0>>', patch.upstream),
        'Requires': ', '.join(f'[{name}](#{name})' for name in patch.requires),
        'Lines to review, with what it requires and without tests':
        lines_to_review(root, patches, patch.name),
        'Tests': ', '.join(f'`{path}`' for path in patch.files
                           if not path.startswith(PACKAGE)),
    }  # yapf: disable
    why = patch.message.removeprefix(patch.subject)
    return '\n'.join([
        f'### {patch.name}', '', f'**{patch.subject}.**{why}', '',
        *(f'- {name}: {text}' for name, text in facts.items() if text), '',
        '`````diff', *patch_diff(root, base, patches, patch), '`````'
    ])  # yapf: disable
