"""Writes the manual's table of what the suite holds the data layer to."""
import warnings
from pathlib import Path

import loader_samples
import method_samples
import metric_samples
import transform_samples
import utility_samples

from pyg_stable.checks.transform.checks import CHECKS, applies
from pyg_stable.checks.transform.graphs import SHAPES

PAGE = Path(__file__).parents[2] / 'docs' / 'data-contract-table.md'


def quoted(names):
    return ', '.join(f'`{name}`' for name in names)


def table(rows):
    rows.insert(1, ['---'] * len(rows[0]))
    return ['| ' + ' | '.join(row) + ' |' for row in rows]


def render():
    notes = {}

    def note(reason):
        return notes.setdefault(reason, len(notes) + 1)

    def cell(subject, check):
        if check in subject.exempt:
            return f'no ({note(subject.exempt[check])})'
        return 'yes' if applies(subject, check) else 'random'

    rows = [['operation', *CHECKS, 'graphs left out']]
    for module in (transform_samples, method_samples, loader_samples):
        for name, subject in sorted(module.SAMPLES.items()):
            cases = [f'{case} ({note(reason)})'
                     for case, reason in subject.exempt.items()
                     if case in SHAPES]  # yapf: disable
            rows.append([
                name, *(cell(subject, check) for check in CHECKS),
                ', '.join(cases)
            ])

    excused = [[reason, quoted([name])]
               for name, reason in transform_samples.UNSAMPLED.items()]
    for module in (method_samples, loader_samples, utility_samples,
                   metric_samples):
        excused += [[reason, quoted(names.split())]
                    for reason, names in module.UNSAMPLED.items()]
    return '\n'.join([
        '# What holds for which transform, loader, utility and metric', '',
        'Written by `make contract-table` from the suite of '
        '[the data contract](datasets.md#check-a-transform). '
        '"Random" means that the '
        'result is drawn at random, so that two cannot be compared.', '',
        *table(rows), '', '## Why a check does not apply', '',
        *(f'{number}. {text[0].upper()}{text[1:]}.'
          for text, number in notes.items()), '',
        '## Utilities', '',
        'Each of these agrees with brute force, NetworkX or SciPy, for int32 '
        'and int64 and in any order, and leaves its input as it is: '
        f'{quoted(sorted(utility_samples.SAMPLES))}.', '',
        '## Metrics', '',
        'Each of these agrees with brute force, also with fillers, repeats '
        f'and tied weights: {quoted(sorted(metric_samples.SAMPLES))}.', '',
        '## Without a sample', '', *table([['reason', 'names'], *excused]), ''
    ])  # yapf: disable


if __name__ == '__main__':
    warnings.simplefilter('ignore', UserWarning)
    PAGE.write_text(render())
