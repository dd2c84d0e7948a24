"""The code in the manual runs."""
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize('name, status', [('nan', 1), ('determinism', 0)])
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
