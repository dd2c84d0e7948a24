"""The `pyg-stable` command. It imports no PyTorch, so that it starts fast."""
import argparse
import sys
from pathlib import Path
from typing import NoReturn

from pyg_stable import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See '{self.prog} -h'\n")


def main(argv: list[str] | None = None) -> int:
    parser = _Parser('pyg-stable',
                     description='A maintained fork of PyTorch Geometric.')
    parser.add_argument('--version', action='version',
                        version=f'%(prog)s {__version__}')
    commands = parser.add_subparsers(required=True, metavar='COMMAND')

    doctor = commands.add_parser(
        'doctor', help='check the installation, and say how to fix it',
        description='Exits with 1 if it finds a problem.')
    doctor.add_argument('--json', action='store_true', help='print JSON')
    doctor.set_defaults(command=_doctor)

    run = commands.add_parser(
        'run',
        help='find why a script makes NaN, or is not reproducible or fused',
        description='Runs SCRIPT as python would, and reports on standard '
        'error. Exits with 1 on a finding of --nan or --repeat, and with '
        "the script's own status otherwise.", allow_abbrev=False)
    modes = run.add_mutually_exclusive_group(required=True)
    for flag, text in {
            '--nan': 'find the NaN or overflow that reaches the model',
            '--determinism': 'list what is nondeterministic on CUDA or MPS',
            '--mps': 'list float64, and the operations that MPS lacks',
            '--repeat': 'run twice, and name what changes the results',
            '--paths': 'list the path and backend of each layer, and why',
    }.items():
        modes.add_argument(flag, dest='mode', action='store_const',
                           const=flag[2:], help=text)
    run.add_argument(
        '--strict', action='store_true',
        help='with --nan, stop at the first NaN, also a harmless one')
    run.add_argument('-m', dest='is_module', action='store_true',
                     help="SCRIPT names a module, as in 'python -m'")
    run.add_argument('script', metavar='SCRIPT')
    run.add_argument('arguments', metavar='ARGS', nargs=argparse.REMAINDER)
    run.set_defaults(command=_run, parser=run)

    demo = commands.add_parser(
        'demo', help='show each fixed fault on stock PyG and on the fork',
        description='Runs each fault on stock PyG and on the fork. Exits with '
        '1 if the fork fails a row, and with 2 on bad input.')
    demo.add_argument(
        '--data', metavar='DIR', type=Path,
        help='train on Cora, MUTAG, PROTEINS and Tolokers from this folder, '
        'which is only read (default: generated graphs)')
    demo.set_defaults(command=_demo)

    placeholders = commands.add_parser(
        'placeholders',
        help='let pip and uv install packages that require torch-scatter',
        description='Adds or removes empty distributions with the names of '
        'the built-in extensions, so that no installer tries to build them.')
    placeholders.add_argument('action', choices=['add', 'remove'])
    placeholders.set_defaults(command=_placeholders)

    argv = sys.argv[1:] if argv is None else argv
    args = parser.parse_args(argv)
    if args.command is _run:  # `argparse` drops a `--` that is the script's.
        args.arguments = argv[argv.index(args.script, 1) + 1:]
    try:
        return args.command(args)
    except KeyboardInterrupt:
        return 130


def _doctor(args: argparse.Namespace) -> int:
    from pyg_stable.doctor.report import run_doctor

    return run_doctor(args.json)


def _run(args: argparse.Namespace) -> int:
    from pyg_stable.diagnose import commands

    if args.strict and args.mode != 'nan':
        args.parser.error('--strict goes with --nan')
    if not (args.is_module or Path(args.script).exists()):
        args.parser.error(f"there is no script at '{args.script}'")
    argv = [*['-m'] * args.is_module, args.script, *args.arguments]
    if args.mode == 'repeat':
        return commands.repeat(argv)
    if args.mode == 'paths':
        return commands.explain(argv)
    return commands.watch(argv, args.mode, args.strict)


def _placeholders(args: argparse.Namespace) -> int:
    from pyg_stable.extensions import placeholders

    try:
        print('\n'.join(getattr(placeholders, args.action)())
              or 'There are no placeholders.')
    except OSError as error:
        print(
            f'pyg-stable: error: {error}. Run this as the user who '
            f'installed pyg-stable', file=sys.stderr)
        return 2
    return 0


def _demo(args: argparse.Namespace) -> int:
    from pyg_stable.demo.datafiles import DataError
    from pyg_stable.demo.run import run_demo

    try:
        return run_demo(args.data)
    except DataError as error:
        print(f'pyg-stable: error: {error}', file=sys.stderr)
        return 2
