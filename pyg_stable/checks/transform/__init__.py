"""The contract that transforms are held to. See docs/data-contract.md."""
