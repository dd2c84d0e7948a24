"""`torch_scatter` and the other extensions, on the fork's own operations.

`packages/` is what users import: thin, and scriptable. It imports no PyG,
which imports it. `kernels/` does the work, and is imported at the first call.
"""
