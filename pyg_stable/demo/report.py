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
    can_be_added: bool = True

    def why_not(self, row: Row) -> str:
        """The reason why a row does not apply, or ``''`` if it does."""
        return self.results.get(row.probe, {}).get('does_not_apply', '')

    def cell(self, row: Row) -> str:
        if self.why_not(row):
            return 'does not apply'
        result = self.results.get(row.probe, {'error': '-'})
        return result.get('error') or row.show.format(*result['values'])


def _counted_rows(side: Side) -> list[Row]:
    return [row for row in ROWS if not side.why_not(row)]


def failed_rows(side: Side) -> list[Row]:
    return [
        row for row in _counted_rows(side)
        if 'values' not in side.results.get(row.probe, {}) or not row.is_right(
            *side.results[row.probe]['values'])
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
            reason = fork.why_not(row)
            verdict = '' if reason else 'FAIL' if row in failures else 'ok'
            lines += _table_row(row.label.format(**set_names),
                                [side.cell(row) for side in sides.values()],
                                verdict)
            lines += [f'    ({reason})'] if reason else _stand_in(row, device)

    counted = len(_counted_rows(fork))
    lines += [
        '',
        f'The fork is right in {counted - len(failures)} of {counted} rows.'
    ]
    if counted < len(ROWS):
        lines[-1] += f' The other {len(ROWS) - counted} do not apply.'
    for row in failures:
        if detail := fork.results[row.probe].get('detail'):
            lines.append(f'{row.label.format(**set_names)}: {detail}')
    if stock.unavailable:
        lines.append(f'Stock PyG has no column: {stock.unavailable}.')
        if stock.can_be_added:
            lines[-1] += ' To add it, run:'
            lines.append("  pip install 'torch-geometric==2.8.1'")
    else:
        right = len(_counted_rows(stock)) - len(failed_rows(stock))
        lines.append(f'Stock is right in {right}.')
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
