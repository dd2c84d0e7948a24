"""Loads pyg-stable where its `.pth` file was not read.

That is the case after `pip install --target`, and after an install into a
running interpreter. A `torch_geometric` folder beside this file outranks it.
"""
from pyg_stable._activate import replace_shim

replace_shim()
