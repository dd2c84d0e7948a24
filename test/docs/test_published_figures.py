"""`make bench ARGS=--publish` writes the figures of the README and manual."""
import shutil

import pytest

from benchmark import publish
from benchmark.cases import Case


def test_the_baseline_is_the_fastest_form_of_stock(root, tmp_path):
    (tmp_path / 'docs').mkdir()
    for page in (publish.README, publish.PAGE):
        shutil.copy(root / page, tmp_path / page)
    seconds = dict(stock=0.9, csr=0.06, dgl=0.03, fork=0.02)
    case = Case('layers', 'layer', 'Squirrel', 'GCNConv', tuple(seconds))
    row = {name: dict(seconds=s, megabytes=5) for name, s in seconds.items()}
    publish.publish({case: row}, 'a CPU.', tmp_path)

    readme = (tmp_path / publish.README).read_text()
    assert 'Squirrel | 3.0 times | stock, CSR | 1.5 times |' in readme
    assert 'DGCNN' not in readme and '## Limits' in readme
    page = (tmp_path / publish.PAGE).read_text()
    assert '| Squirrel | GCNConv | 900 / 5 | 60.0 / 5 |' in page
    assert 'GINEConv |' not in page and '| building |' in page


def test_a_page_without_its_marks_is_left_alone(tmp_path):
    (page := tmp_path / 'page.md').write_text('Text.')
    with pytest.raises(ValueError, match='Written by make bench'):
        publish.replace_block(page, 'make bench', 'Figures.')
    assert page.read_text() == 'Text.'


def test_compiled_stock_counts_too(root, tmp_path):
    (tmp_path / 'docs').mkdir()
    for page in (publish.README, publish.PAGE):
        shutil.copy(root / page, tmp_path / page)
    suites = dict(layers={
        'stock': 0.9,
        'fork': 0.02
    }, compiled={
        'stock-compiled': 0.1,
        'fork': 0.025
    })
    results = {
        Case(suite, 'layer', 'Squirrel', 'GATConv', tuple(row)): {
            name: dict(seconds=s, megabytes=5)
            for name, s in row.items()
        }
        for suite, row in suites.items()
    }
    publish.publish(results, 'a CPU.', tmp_path)
    readme = (tmp_path / publish.README).read_text()
    assert '| 5.0 times | stock, compiled |' in readme
