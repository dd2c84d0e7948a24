"""Measures stock PyG, the fork and DGL side by side. See docs/speed.md."""
