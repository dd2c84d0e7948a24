"""Measures stock PyG, the fork and DGL. See docs/benchmarks.md."""
