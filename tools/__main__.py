"""The maintainer's command."""
import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from tools import ForkError
from tools.compat.examples.run import compare_examples
from tools.compat.suite import compare
from tools.packaging.release import release
from tools.patches.assemble import assemble, verify_base
from tools.patches.base import Base, load_base
from tools.patches.check import find_problems
from tools.patches.diff import commit_diff, patch_diff
from tools.patches.export import export, names_in
from tools.patches.lint import lint_patches
from tools.patches.patch import load_patches
from tools.patches.rebase import fetch_release, rebase
from tools.patches.save import save
from tools.patches.upstream_check import check_alone
from tools.patches.worktree import FOLDER, WorkTree

ROOT = Path(__file__).resolve().parent.parent


def run_work(base: Base, args: argparse.Namespace) -> int:
    """Lay out the work tree: the base, then one commit for each patch."""
    patches = WorkTree(ROOT).lay_out(base)
    print(f"Laid out {len(patches)} patches in {FOLDER}. Edit and commit "
          f"there, then run 'make save'.")
    return 0


def run_save(base: Base, args: argparse.Namespace) -> int:
    """Save the work tree's commits as patches, modules and tests."""
    changed = save(WorkTree(ROOT), base)
    print('\n'.join(f'saved {path}' for path in changed) or 'Nothing to save.')
    for problem in find_problems(ROOT, base):
        print(f'warning: {problem}', file=sys.stderr)
    return 0


def run_check(base: Base, args: argparse.Namespace) -> int:
    """Check that the patches apply and are ready for upstream."""
    assemble(ROOT, base)
    problems = find_problems(ROOT, base)
    for problem in problems:
        print(f'error: {problem}', file=sys.stderr)
    print(f'Checked {len(load_patches(ROOT))} patches: '
          f'{len(problems)} problems.')
    return 1 if problems else 0


def run_lint(base: Base, args: argparse.Namespace) -> int:
    """Run ruff on our lines inside the patches."""
    problems = lint_patches(ROOT, base)
    print('\n'.join(problems) or 'The patches pass ruff.')
    return 1 if problems else 0


def run_diff(base: Base, args: argparse.Namespace) -> int:
    """Show a patch, or the change since a commit, as an ordinary diff."""
    if args.patch is None:
        lines = list(commit_diff(ROOT, base, args.commit))
    else:
        patches = load_patches(ROOT)
        names = names_in(patches, args.patch)
        lines = [
            line for patch in patches if patch.name in names
            for line in patch_diff(ROOT, base, patches, patch)
        ]
    sys.stdout.writelines(f'{line}\n' for line in lines)
    return 0


def run_export(base: Base, args: argparse.Namespace) -> int:
    """Export a patch or a folder, with those required, for a PyG checkout."""
    print(export(ROOT, base, args.patch, args.upstream, args.branch))
    return 0


def run_check_upstream(base: Base, args: argparse.Namespace) -> int:
    """Check that a PyG checkout could take each patch alone."""
    patches = load_patches(ROOT)
    names = [
        name for given in args.patches for name in names_in(patches, given)
    ] or [patch.name for patch in patches]
    failed = 0
    for name, problems in check_alone(ROOT, base, names, args.upstream):
        print(f'{name}:', '\n  '.join(problems) or 'ok', flush=True)
        failed += bool(problems)
    print(f'Checked {len(names)} patches alone: {failed} have problems.')
    return 1 if failed else 0


def run_compat(base: Base, args: argparse.Namespace) -> int:
    """Run upstream's tests on stock and on the fork, and compare."""
    return compare(ROOT, args.upstream, args.pytest)


def run_examples(base: Base, args: argparse.Namespace) -> int:
    """Run upstream's examples on stock and on the fork, and compare."""
    return compare_examples(ROOT, args.upstream, args.data, args.only,
                            args.seconds)


def run_rebase(base: Base, args: argparse.Namespace) -> int:
    """Put the patches on a newer base, as a new branch."""
    for line in rebase(ROOT, base, fetch_release(args.onto)):
        print(line, flush=True)
    return 0


def run_release(base: Base, args: argparse.Namespace) -> int:
    """Build and check the sdist, a platform wheel and a pure one."""
    print('\n'.join(release(ROOT)))
    return 0


def main() -> int:
    parser = argparse.ArgumentParser('python -m tools', description=__doc__)
    commands = parser.add_subparsers(required=True, metavar='COMMAND')

    def add(run: Callable) -> argparse.ArgumentParser:
        name = run.__name__.removeprefix('run_').replace('_', '-')
        command = commands.add_parser(name, help=run.__doc__)
        command.set_defaults(run=run)
        if run in (run_export, run_check_upstream, run_compat, run_examples):
            command.add_argument('upstream', type=Path)
        return command

    for run in (run_work, run_save, run_check, run_lint, run_release):
        add(run)
    subject = add(run_diff).add_mutually_exclusive_group()
    subject.add_argument('--patch')
    subject.add_argument('--commit', default='HEAD')
    exporter = add(run_export)
    exporter.add_argument('patch')
    exporter.add_argument('--branch', help='make this branch, and no files')
    add(run_check_upstream).add_argument('patches', nargs='*')
    add(run_compat).add_argument('pytest', nargs=argparse.REMAINDER)
    examples = add(run_examples)
    examples.add_argument('data', type=Path)
    examples.add_argument('--only', default='', metavar='REGEX')
    examples.add_argument('--seconds', type=float, default=float('inf'),
                          help='stop a run at the first epoch after this')
    add(run_rebase).add_argument('onto')

    args = parser.parse_args()
    try:
        base = load_base()
        verify_base(base, load_patches(ROOT))
        return args.run(base, args)
    except ForkError as error:
        print(f'error: {error}', file=sys.stderr)
        return 1


if __name__ == '__main__':
    sys.exit(main())
