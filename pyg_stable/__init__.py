"""A maintained fork of PyTorch Geometric. Import it as `torch_geometric`."""
# Every interpreter imports this at start-up, so it must stay empty of imports.

__version__ = '0.1.0'
