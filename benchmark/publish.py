"""Puts the figures of a run into the README and the manual."""
import re
import textwrap
from pathlib import Path
from typing import Any

from benchmark import report
from benchmark.cases import SYSTEMS

ROOT = Path(__file__).resolve().parent.parent
README, PAGE = Path('README.md'), Path('docs/benchmarks.md')

HEADLINES = {  # By suite, graph and model.
    ('jobs', '2M edges, sampled', 'GraphSAGE'):
    'training GraphSAGE with neighbor sampling',
    ('jobs', '2M edges, sampled', 'GraphSAGE, with hop counts'):
    'the same, given `num_sampled_nodes_per_hop`',
    ('jobs', '4 x 1,024 points', 'DGCNN'): 'training DGCNN on point clouds',
    ('jobs', 'molecules', 'PNAConv'): 'training PNA on molecules',
    ('jobs', 'molecules', 'GINEConv'): 'training GINE on molecules',
    ('jobs', '12,000 edges', 'own edge network'):
    'training a custom edge network on a mesh',
    ('layers', 'Squirrel', 'GCNConv'): 'one `GCNConv` on Squirrel',
    ('layers', 'Squirrel', 'GATConv'): 'one `GATConv` on Squirrel',
}
_STOCK = ('stock', 'csr', 'real', 'stock-compiled')


def publish(results: report.Results, setting: str, root: Path = ROOT) -> None:
    on_cpu = {c: row for c, row in results.items() if c.device == 'cpu'}
    replace_block(root / README, 'make bench', _headlines(on_cpu))
    replace_block(
        root / PAGE, 'make bench',
        f"{textwrap.fill(f'The run used {setting}', 120)}\n\n"
        f"{report.sections(on_cpu)}")


def replace_block(page: Path, command: str, text: str) -> None:
    start, end = f'<!-- Written by {command}. -->', '<!-- End. -->'
    content, count = re.subn(f'{re.escape(start)}.*?{re.escape(end)}',
                             lambda _: f'{start}\n\n{text}\n\n{end}',
                             page.read_text(), flags=re.DOTALL)
    if count != 1:
        raise ValueError(f"{page} needs one '{start}', and then '{end}'")
    page.write_text(content)


def _headlines(results: report.Results) -> str:
    lines = [
        '| job | speed-up | baseline | speed-up over DGL |',
        '|---|---|---|---|'
    ]
    rows = {
        (case.suite, case.graph, case.model): row
        for case, row in results.items() if case.threads == 1
    }
    for key in filter(rows.__contains__, HEADLINES):
        measured = rows.get(('compiled', *key[1:]), {}) | rows[key]
        row = {k: v for k, v in measured.items() if 'seconds' in v}
        best = min(row.keys() & _STOCK, key=lambda k: row[k]['seconds'],
                   default=None)
        if best is not None:
            lines.append(f'| {HEADLINES[key]} | {_times(row, best)} | '
                         f"{SYSTEMS[best]} | {_times(row, 'dgl')} |")
    return '\n'.join(lines)


def _times(row: dict[str, Any], rival: str) -> str:
    if rival not in row:
        return ''
    return f"{row[rival]['seconds'] / row['fork']['seconds']:.1f} times"
