"""The contract that every layer is held to. See docs/custom-layers.md."""
