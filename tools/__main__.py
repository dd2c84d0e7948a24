"""The maintainer's command."""
import argparse
import sys
from pathlib import Path

from tools import ForkError
from tools.assemble import assemble, verify_base
from tools.base import Base, load_base
from tools.check import find_problems
from tools.patch import load_patches
from tools.save import save
from tools.worktree import FOLDER, WorkTree

ROOT = Path(__file__).resolve().parent.parent


def run_work(base: Base) -> int:
    """Lay out the work tree: the base, then one commit for each patch."""
    patches = WorkTree(ROOT).lay_out(base)
    print(f"Laid out {len(patches)} patches in {FOLDER}. Edit and commit "
          f"there, then run 'make save'.")
    return 0


def run_save(base: Base) -> int:
    """Save the work tree's commits as patches, modules and tests."""
    changed = save(WorkTree(ROOT), base)
    print('\n'.join(f'saved {path}' for path in changed) or 'Nothing to save.')
    for problem in find_problems(ROOT, base):
        print(f'warning: {problem}', file=sys.stderr)
    return 0


def run_check(base: Base) -> int:
    """Check that the patches apply and are ready for upstream."""
    assemble(ROOT, base)
    problems = find_problems(ROOT, base)
    for problem in problems:
        print(f'error: {problem}', file=sys.stderr)
    print(f'Checked {len(load_patches(ROOT))} patches: '
          f'{len(problems)} problems.')
    return 1 if problems else 0


def main() -> int:
    parser = argparse.ArgumentParser('python -m tools', description=__doc__)
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for run in (run_work, run_save, run_check):
        name = run.__name__.removeprefix('run_')
        commands.add_parser(name, help=run.__doc__).set_defaults(run=run)
    args = parser.parse_args()
    try:
        base = load_base()
        verify_base(base, load_patches(ROOT))
        return args.run(base)
    except ForkError as error:
        print(f'error: {error}', file=sys.stderr)
        return 1


if __name__ == '__main__':
    sys.exit(main())
