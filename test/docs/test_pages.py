"""The code in the manual runs, and its links and lists are right."""
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import pyg_stable

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md'))]


def blocks(page, language):
    return re.findall(rf'(?ms)^```{language}\n(.*?)^```', page.read_text())


def run(command, folder):
    return subprocess.run(command, cwd=folder, text=True, capture_output=True)


@pytest.mark.parametrize('page', [p for p in PAGES if blocks(p, 'python')],
                         ids=lambda page: page.stem)
def test_the_code_runs(page, tmp_path):
    (tmp_path / 'page.py').write_text('\n'.join(blocks(page, 'python')))
    result = run([sys.executable, 'page.py'], tmp_path)
    assert result.returncode == 0, result.stderr
    for shown in blocks(page, 'text'):
        assert shown in result.stdout


@pytest.mark.parametrize('name, status', [('nan', 1), ('reproducibility', 0)])
def test_the_commands_give_what_the_page_shows(name, status, tmp_path):
    page = ROOT / 'docs' / f'{name}.md'
    (tmp_path / 'train.py').write_text(blocks(page, 'python')[0])
    results = [
        run([Path(sys.executable).with_name(program), *rest], tmp_path)
        for program, *rest in map(shlex.split, blocks(page, 'sh'))
    ]
    assert [result.returncode for result in results] == [status] * 2
    for shown in re.findall(r'(?ms)^pyg-stable:.*?(?= \[\.\.\.\])',
                            page.read_text()):
        assert results[0].stderr.startswith(shown)


def test_each_make_target_exists():
    known = re.findall(r'(?m)^([a-z-]+):', (ROOT / 'Makefile').read_text())
    named = {
        target
        for page in PAGES
        for target in re.findall(r'(?m)(?:^|`)make ([a-z-]+)',
                                 page.read_text())
    }
    assert 'test' in named and named <= set(known)


def prose(page):
    return re.sub(r'(?ms)^ *```.*?^ *```', '', page.read_text())


def anchors(page):
    return {
        re.sub(r'[^\w -]', '', heading.lower()).replace(' ', '-')
        for heading in re.findall(r'(?m)^#+ (.*)', prose(page))
    }


def test_each_link_resolves():
    links = [(page, *target.partition('#')[::2])
             for page in {*PAGES, *ROOT.glob('*.md')}
             for target in re.findall(r'\]\((?!http)([^)]+)\)', prose(page))]
    broken = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if target == ROOT / 'docs' / target.name and target.stem in (
                'changelog', 'contributing'):  # The build puts these there.
            target = ROOT / f'{target.stem.upper()}.md'
        if not target.exists() or anchor and anchor not in anchors(target):
            broken.append((page.name, path, anchor))
    assert links and not broken


def test_one_page_has_each_environment_variable():
    found = {
        name
        for folder in ('pyg_stable', 'torch_geometric', 'tools/packaging')
        for path in (ROOT / folder).rglob('*.py')
        for name in re.findall(r"'(PYG_[A-Z_]+)'", path.read_text())
    }
    page = (ROOT / 'docs' / 'configuration.md').read_text()
    assert 'PYG_STABLE' in found
    assert found <= set(re.findall(r'PYG_[A-Z_]+', page))


def test_the_api_page_has_each_public_name():
    page = (ROOT / 'docs' / 'api.rst').read_text()
    assert set(re.findall(r':: pyg_stable\.(\w+)', page)) == set(
        pyg_stable.__all__)
