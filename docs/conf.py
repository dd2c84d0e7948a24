"""Sphinx's settings for the manual."""
import sys
from pathlib import Path
from typing import Any

import pyg_stable

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))  # Last, so that the built package wins.

project = 'pyg-stable'
author = 'The pyg-stable maintainers'
release = pyg_stable.__version__
extensions = ['myst_parser', 'sphinx.ext.autodoc', 'sphinx.ext.napoleon']
html_theme = 'furo'
html_show_copyright = False
myst_heading_anchors = 3
default_role = 'literal'
autodoc_typehints = 'none'
autodoc_inherit_docstrings = False

_PATCH_LIST = '<!-- The build puts the list here. -->'


def _fill_in(app: Any, page: str, source: list[str]) -> None:
    from tools.patches.base import load_base
    from tools.patches.patch_list import patch_list

    if page == 'patches':
        listing = patch_list(ROOT, load_base())
        source[0] = source[0].replace(_PATCH_LIST, listing)
    if page in ('contributing', 'changelog'):  # Their links start at the root.
        source[0] = (ROOT / f'{page.upper()}.md').read_text().replace(
            '](docs/', '](')


def setup(app: Any) -> None:
    app.connect('source-read', _fill_in)
