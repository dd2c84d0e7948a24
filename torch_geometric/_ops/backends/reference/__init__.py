r"""The kernels in PyTorch and NumPy, for any known device.

They take each call that no other backend does, and others are tested by them.
An operation with no kernel here runs its plain form.
"""
