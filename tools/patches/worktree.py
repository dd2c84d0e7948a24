"""The git work tree: the base, then one commit for each patch."""
import hashlib
import json
import shutil
from pathlib import Path

from tools import ForkError
from tools.git import IDENTITY, git
from tools.patches.assemble import apply_patches, write_tree
from tools.patches.base import PACKAGE, VERSION, Base, Tree
from tools.patches.patch import Patch, load_patches

FOLDER = '.work'
_IGNORED = '__pycache__/\n.*_cache/\n.hypothesis/\n*.so\n*.dll\n'


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


class WorkTree:
    def __init__(self, root: Path, path: Path | None = None) -> None:
        self.root = root
        self.path = path or root / FOLDER
        self._state_file = self.path / '.git' / 'fork-state.json'

    def git(self, *args: str, stdin: bytes = b'') -> bytes:
        return git(self.path, *args, stdin=stdin)

    def text(self, *args: str) -> str:
        return self.git(*args).decode().strip()

    def exists(self) -> bool:
        return self._state_file.exists()

    def has_uncommitted_edits(self) -> bool:
        return bool(self.text('status', '--porcelain'))

    def synced_digests(self) -> dict[str, str]:
        """Returns the repository's files as of the last lay-out or save."""
        return json.loads(self._state_file.read_text())['files']

    def mark_synced(self, files: Tree) -> None:
        state = {
            'head': self.text('rev-parse', 'HEAD'),
            'files': {
                path: digest(files[path])
                for path in files
            },
        }
        self._state_file.write_text(json.dumps(state))

    def lay_out(self, base: Base) -> list[Patch]:
        patches = load_patches(self.root)
        apply_patches(base, patches)
        owned = [self._owned_files(patch) for patch in patches]
        self._clear()

        self.path.mkdir()
        self.git('init', '--quiet', '--initial-branch=fork')
        self.git('config', 'core.autocrlf', 'false')
        write_tree({'info/exclude': _IGNORED.encode()}, self.path / '.git')
        write_tree(base.files, self.path / PACKAGE)
        self.commit(f'PyG {VERSION}')
        self.git('update-ref', 'refs/tags/base', 'HEAD')

        synced: Tree = {}
        for i, (patch, files) in enumerate(zip(patches, owned, strict=True)):
            write_tree(apply_patches(base, patches[:i + 1]),
                       self.path / PACKAGE)
            write_tree(files, self.path)
            trailers = [*patch.trailers(), f'Patch: {patch.full_name}']
            self.commit('\n'.join([patch.message, '', *trailers]))
            synced |= files
            synced[patch.path] = (self.root / patch.path).read_bytes()
        self.mark_synced(synced)
        return patches

    def _owned_files(self, patch: Patch) -> Tree:
        for path in patch.files:
            if not (self.root / path).is_file():
                raise ForkError(f"{patch.path} lists {path}, which does not "
                                f"exist. Restore it or remove that line.")
        return {path: (self.root / path).read_bytes() for path in patch.files}

    def _clear(self) -> None:
        if not self.path.exists():
            return
        if not self.exists() or self._has_unsaved_work():
            raise ForkError(f"{FOLDER} holds work that is not saved. Commit "
                            f"it and run 'make save', or delete {FOLDER}.")
        shutil.rmtree(self.path)

    def _has_unsaved_work(self) -> bool:
        saved = json.loads(self._state_file.read_text())['head']
        # `--all` also covers other branches and the stash.
        return self.has_uncommitted_edits() or bool(
            self.text('rev-list', '--all', '--not', saved))

    def commit(self, message: str) -> None:
        self.git('add', '--all', '--force')
        self.git(*IDENTITY, 'commit', '--quiet', '--allow-empty',
                 '--no-verify', '--no-gpg-sign', '--cleanup=whitespace',
                 '--file=-', stdin=message.encode())
