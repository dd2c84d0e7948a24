"""What upstream can rely on."""

import pytest

from tools.patches.base import load_base
from tools.patches.export import names_in
from tools.patches.patch import load_patches
from tools.patches.patch_list import lines_to_review, patch_list


@pytest.mark.parametrize('name', [
    'performer-half-precision', 'softmax-stability', 'no-script-at-import',
    'attention-fast-path', 'keep-real-errors', 'empty-set-attention',
    'gat-sparse-edge-features', 'no-float64'
])  # yapf: disable
def test_a_founding_fix_is_one_small_patch(root, name):
    patches = load_patches(root)
    assert names_in(patches, name) == [name]
    assert 0 < lines_to_review(root, patches, name) <= 200


def test_the_manual_shows_a_hunk_in_its_context(root):
    page = patch_list(root, load_base())
    section = page.partition('### group-argsort\n')[2].partition('\n### ')[0]
    marks = {
        line[0]
        for line in section.partition('diff\n')[2].splitlines() if line
    }
    assert marks >= {' ', '-', '+', '@'}
