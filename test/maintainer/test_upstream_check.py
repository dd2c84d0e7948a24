from types import SimpleNamespace

from tools.patches import upstream_check


def test_a_run_that_hangs_counts_as_failed(tmp_path, monkeypatch):
    monkeypatch.setattr(upstream_check, '_MAX_SECONDS', 0.2)
    (tmp_path / 'hangs.py').write_text('import time; time.sleep(60)')
    result = upstream_check._python(SimpleNamespace(path=tmp_path), 'hangs')
    assert result.returncode != 0 and 'did not end' in result.stdout
