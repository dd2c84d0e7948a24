"""The contracts that layers and transforms are held to."""
