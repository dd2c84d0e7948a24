"""Runs git in a given folder."""
import os
import subprocess
from pathlib import Path

from tools import ForkError

IDENTITY = ('-c', 'user.name=pyg-stable', '-c', 'user.email=')


def git(folder: Path, *args: str, stdin: bytes = b'') -> bytes:
    # Under a git hook, these variables point at the outer repository.
    outer = ('GIT_DIR', 'GIT_INDEX_FILE', 'GIT_WORK_TREE')
    env = {k: v for k, v in os.environ.items() if k not in outer}
    result = subprocess.run(['git', *args], cwd=folder, env=env, input=stdin,
                            capture_output=True)
    if result.returncode != 0:
        raise ForkError(f"'git {' '.join(args)}' failed in {folder.name}: "
                        f"{result.stderr.decode().strip()}")
    return result.stdout


def require_committed(root: Path) -> None:
    if git(root, 'status', '--porcelain'):
        raise ForkError("The repository has uncommitted changes, which would "
                        "be left out. Commit or stash them.")
