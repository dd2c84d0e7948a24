"""Writes the manual's table of what the suite holds each layer to."""
from pathlib import Path

import module_checks
from contract_samples import SAMPLES, UNSAMPLED
from export_samples import export_exemptions
from library_samples import FORMULAS

from pyg_stable.checks.layer.checks import CHECKS

PAGE = Path(__file__).parents[2] / 'docs' / 'contract-table.md'


def render():
    notes, checks = {}, CHECKS | module_checks.CHECKS

    def cell(subject, check):
        cases = dict(checks[check](subject))
        marks = {}
        for key, reason in subject.exempt.items():
            name, _, case = key.partition('/')
            if name == check and (not case or case in cases):
                marks[notes.setdefault(reason, len(notes) + 1)] = case
        if not marks:
            return 'yes' if cases else ''
        numbers = ', '.join(map(str, sorted(marks)))
        return f"{'no' if check in subject.exempt else 'partly'} ({numbers})"

    def exports(name, key):
        exempt = export_exemptions(name)
        reason = exempt.get('export', exempt.get(key))
        return f'no ({notes.setdefault(reason, len(notes) + 1)})' if reason \
            else 'yes'

    header = ['layer', *checks, 'formula', 'torch.export', 'ONNX']
    rows = [header, ['---'] * len(header)]
    for name in sorted(SAMPLES, key=str.lower):
        cells = [
            cell(SAMPLES[name], check)
            if check in CHECKS or name[0].isupper() else '' for check in checks
        ]
        rows.append([
            name, *cells, 'yes' * (name in FORMULAS),
            *(exports(name, key) for key in ('export', 'export/ONNX'))
        ])
    reasons = {}
    for name, reason in UNSAMPLED.items():
        reasons.setdefault(reason, []).append(f'`{name}`')

    return '\n'.join([
        '# What holds for which layer', '',
        'Written by `make contract-table` from the suite of '
        '[the layer contract](custom-layers.md#the-layer-contract). '
        'An empty cell means that the layer '
        'takes no such input, or that the check has no case for it.', '',
        *('| ' + ' | '.join(row) + ' |' for row in rows), '',
        '## Why a check does not apply', '',
        *(f'{number}. {text[0].upper()}{text[1:]}.'
          for text, number in notes.items()), '',
        '## Not checked', '', '| reason | layers |', '| --- | --- |',
        *(f"| {reason} | {', '.join(names)} |"
          for reason, names in reasons.items()), ''
    ])  # yapf: disable


if __name__ == '__main__':
    PAGE.write_text(render())
