"""The contract that transforms are held to. See docs/datasets.md."""
