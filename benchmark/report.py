"""Turns measurements into the tables and the plot of the manual."""
from pathlib import Path
from typing import Any

from benchmark.cases import SCALES, SYSTEMS, Case

Results = dict[Case, dict[str, dict[str, Any]]]

PAGES = {
    'cpu': ('benchmark.md', 'Benchmark on the CPU'),
    'cuda': ('benchmark-gpu.md', 'Benchmark on a GPU'),
}
SLOWER = {  # Each column divides the time of one system by another's.
    'fork / limit': ('fork', 'limit'),
    '`SeededLoader` / `DataLoader`': ('seeded', 'fork'),
    'stock / Triton': ('stock', 'triton'),
}
RIVALS = ('stock', 'dgl', 'pyg-lib', 'cluster', 'scipy', 'real')
TITLES = {
    'jobs': 'Whole jobs',
    'layers': 'One layer, forward and backward',
    'epochs': 'A full-graph training epoch',
    'batches': 'An epoch of shuffled mini-batches',
    'new-edges': 'One layer, with new edges at each step',
    'autocast': 'One layer under float16 autocast',
    'sets': 'Attention over sets, forward and backward',
    'shapes': 'Shapes that give a fast path little to gain',
    'compiled': 'Under `torch.compile`',
    'sampling': 'An epoch of a sampling loader',
    'points': 'Point clouds and walks',
    'extensions': 'The built-in extensions, forward and backward',
    'work': "The rest of a user's epoch",
    'scale': 'Scale',
    'triton': 'One layer on the Triton kernels',
    'readers': 'Reading a file',
}


def write_tables(results: Results, setting: str, folder: Path) -> None:
    """Writes a page for each device that has results."""
    for device, (name, title) in PAGES.items():
        if own := {c: results[c] for c in results if c.device == device}:
            (folder / name).write_text(_page(title, setting, own))


def _page(title: str, setting: str, results: Results) -> str:
    return (f'# {title}\n\nWritten by `make bench`. {setting} Each cell is '
            f'milliseconds / added peak MB. docs/benchmarks.md gives the '
            f'method.\n\n{sections(results)}\n')


def sections(results: Results) -> str:
    """One for each suite, with a table for each machine."""
    suites: dict[str, dict[str, Results]] = {}
    for case, row in results.items():
        tables = suites.setdefault(case.suite, {})
        tables.setdefault(_machine(case), {})[case] = row
    parts = []
    for suite, tables in suites.items():
        parts.append(f'## {TITLES[suite]}')
        for machine, rows in tables.items():
            parts += [f'On {machine}:', '\n'.join(_table(rows))]
    return '\n\n'.join(parts)


def _machine(case: Case) -> str:
    if case.device != 'cpu':
        return 'the GPU'
    return '1 thread' if case.threads == 1 else f'{case.threads} threads'


def _table(results: Results) -> list[str]:
    used = {system for row in results.values() for system in row}
    systems = [system for system in SYSTEMS if system in used]
    ratios = {f'speed-up over {SYSTEMS[s]}': (s, 'fork') for s in RIVALS}
    ratios = {k: v for k, v in (ratios | SLOWER).items() if used >= set(v)}
    for_edges = systems if all(c.graph in SCALES for c in results) else []
    rows = [[
        'graph', 'model', *(SYSTEMS[system] for system in systems),
        *(f'{SYSTEMS[system]}, ns an edge' for system in for_edges), *ratios
    ]]
    rows.append(['---'] * len(rows[0]))
    for case, row in results.items():
        batches = f', batches of {case.batch_size}' * bool(case.batch_size)
        rows.append([
            case.graph + batches,
            case.model + f', {case.channels} channels' * bool(case.channels),
            *(cell(row.get(system, {})) for system in systems),
            *(_for_an_edge(row[system], case) for system in for_edges),
            *(_ratio(row, *pair) for pair in ratios.values())
        ])
    return ['| ' + ' | '.join(row) + ' |' for row in rows]


def cell(result: dict[str, Any]) -> str:
    if 'seconds' not in result:
        return result.get('error', '').split(':')[0]
    milliseconds = 1000 * result['seconds']
    return (f"{milliseconds:,.{int(milliseconds < 100)}f} / "
            f"{max(0, result['megabytes']):,.0f}")


def outcome(result: dict[str, Any]) -> str:
    return result.get('error') or f"{cell(result)} (x{result['turns']})"


def _for_an_edge(result: dict[str, Any], case: Case) -> str:
    if 'seconds' not in result:
        return ''
    return f"{1e9 * result['seconds'] / SCALES[case.graph]:,.0f}"


def _ratio(row: dict[str, dict[str, Any]], above: str, below: str) -> str:
    if not all('seconds' in row.get(name, {}) for name in (above, below)):
        return ''
    ratio = row[above]['seconds'] / row[below]['seconds']
    return f'{ratio:.{2 if ratio < 2 else 1}f}'


def write_plot(results: Results, path: Path) -> None:
    import matplotlib
    matplotlib.use('svg')
    import matplotlib.pyplot as plt

    cases = [
        case for case in results
        if (case.suite, _machine(case)) == ('layers', '1 thread')
    ]
    graphs = list(dict.fromkeys(case.graph for case in cases))
    if not graphs:
        return

    plt.rcParams.update({'svg.fonttype': 'none', 'svg.hashsalt': 'fixed'})
    figure, axes = plt.subplots(1, len(graphs), figsize=(12, 4), sharey=True,
                                squeeze=False, layout='constrained')
    for axis, graph in zip(axes[0], graphs, strict=True):
        rows = {c.model: results[c] for c in cases if c.graph == graph}
        for k, system in enumerate(('csr', 'dgl', 'fork')):
            ratios = {
                place + 0.27 * (k - 1):
                row['stock']['seconds'] / row[system]['seconds']
                for place, row in enumerate(rows.values()) if
                'seconds' in row.get(system, {}) and 'seconds' in row['stock']
            }
            axis.barh(list(ratios), list(ratios.values()), 0.27,
                      color=('0.7', 'C1', 'C0')[k], label=SYSTEMS[system])
        axis.axvline(1, color='black', linewidth=0.8)
        axis.set(title=graph, yticks=range(len(rows)), yticklabels=list(rows))
    axes[0, 0].invert_yaxis()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), ncols=3,
                  loc='outside upper center', frameon=False)
    figure.supxlabel(
        'Speed-up over stock on edge_index: one layer, forward '
        'and backward, one thread', fontsize='medium')
    figure.savefig(path, metadata={'Date': None, 'Creator': None})
