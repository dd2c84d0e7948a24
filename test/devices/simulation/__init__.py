"""A simulated CUDA device. It computes on the CPU, under CUDA's rules.

It imports nothing of the fork's, so that stock runs on it too.
"""
from .autocast import cuda_autocast
from .device import default_device, simulated_cuda
from .memory import CUDA

__all__ = ['CUDA', 'cuda_autocast', 'default_device', 'simulated_cuda']
