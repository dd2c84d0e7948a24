"""Lays out the demo's results as a table."""
import itertools
import textwrap
from dataclasses import dataclass, field
from typing import Any

from pyg_stable import __version__
from pyg_stable.demo.rows import ROWS, Row

_LABEL_WIDTH, _VALUE_WIDTH = 37, 17


@dataclass
class Side:
    """What was measured on stock, or on the fork."""
    setup: dict[str, str] = field(default_factory=dict)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    unavailable: str = ''

    def cell(self, row: Row) -> str:
        result = self.results.get(row.probe, {'error': '-'})
        return result.get('error') or row.show.format(*result['values'])


def failed_rows(side: Side) -> list[Row]:
    return [
        row for row in ROWS
        if 'values' not in side.results.get(row.probe, {})
        or not row.is_right(*side.results[row.probe]['values'])
    ]


def render(stock: Side, fork: Side, set_names: dict[str, str]) -> str:
    if fork.unavailable:
        return (f'The fork cannot be run: {fork.unavailable}. Install '
                f'pyg-stable again, and check PYTHONPATH.')

    sides = {f'fork {__version__}': fork}
    if not stock.unavailable:
        sides = {f"stock {stock.setup['version']}": stock} | sides
    failures, device = failed_rows(fork), fork.setup['device']

    lines = _table_row(f"PyTorch {fork.setup['torch']} on {device}",
                       list(sides), '')
    for fault, rows in itertools.groupby(ROWS, lambda row: row.fault):
        lines += ['', fault]
        for row in rows:
            lines += _table_row(row.label.format(**set_names),
                                [side.cell(row) for side in sides.values()],
                                'FAIL' if row in failures else 'ok')
            lines += _stand_in(row, device)

    lines += [
        '', f'The fork is right in {len(ROWS) - len(failures)} of '
        f'{len(ROWS)} rows.'
    ]
    for row in failures:
        if detail := fork.results[row.probe].get('detail'):
            lines.append(f'{row.label.format(**set_names)}: {detail}')
    if stock.unavailable:
        lines += [
            f'Stock PyG has no column: {stock.unavailable}. To add it, run:',
            "  pip install 'torch-geometric==2.8.1'",
        ]
    else:
        lines.append(f'Stock is right in '
                     f'{len(ROWS) - len(failed_rows(stock))}.')
    return '\n'.join(lines)


def _table_row(label: str, cells: list[str], verdict: str) -> list[str]:
    first, *rest = textwrap.wrap(label, _LABEL_WIDTH - 2, initial_indent='  ',
                                 subsequent_indent='    ')
    values = ''.join(f'{cell:<{_VALUE_WIDTH}} ' for cell in cells)
    return [f'{first:<{_LABEL_WIDTH}}{values}{verdict}'.rstrip(), *rest]


def _stand_in(row: Row, device: str) -> list[str]:
    if not row.stand_in or row.device == device:
        return []
    absent = f'no {row.device.upper()}: ' if row.device else ''
    return textwrap.wrap(f'({absent}{row.stand_in})', 79,
                         initial_indent='    ', subsequent_indent='     ')
