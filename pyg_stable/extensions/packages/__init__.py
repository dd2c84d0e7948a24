"""Each of these is imported under its own name: see `finder.py`."""
