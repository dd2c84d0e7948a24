"""The `pyg-stable` command. It imports no PyTorch, so that it starts fast."""
import argparse
import sys
from pathlib import Path

from pyg_stable import __version__


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        'pyg-stable', description='A maintained fork of PyTorch Geometric.')
    parser.add_argument('--version', action='version',
                        version=f'%(prog)s {__version__}')
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    demo = commands.add_parser(
        'demo', help='show each fixed fault on stock PyG and on the fork',
        description='Runs each fault on stock PyG and on the fork. Exits with '
        '1 if the fork fails a row, and with 2 on bad input.')
    demo.add_argument(
        '--data', metavar='DIR', type=Path,
        help='train on Cora, MUTAG, PROTEINS and Tolokers from this folder, '
        'which is only read (default: generated graphs)')
    args = parser.parse_args(argv)

    from pyg_stable.demo.datafiles import DataError
    from pyg_stable.demo.run import run_demo
    try:
        return run_demo(args.data)
    except DataError as error:
        print(f'pyg-stable: error: {error}', file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
