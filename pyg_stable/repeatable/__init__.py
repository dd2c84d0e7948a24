"""Reproducible runs that can resume. See docs/reproducibility.md."""
