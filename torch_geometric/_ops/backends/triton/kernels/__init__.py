r"""The code that runs on the device. Its tensors are contiguous, and it
computes each offset in 64 bits.
"""
