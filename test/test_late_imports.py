import subprocess
import sys

PROGRAM = """
import sys

import torch

before = set(sys.modules)
import torch_geometric
from torch_geometric import datasets

assert not torch_geometric.is_torch_instance(torch.nn.ReLU(), torch.nn.Linear)
slow = {'torch._dynamo', 'torch_geometric.llm', 'pandas', 'transformers'}
assert not slow & (set(sys.modules) - before)

assert set(datasets.__all__) <= set(dir(datasets))
assert not hasattr(datasets, 'Unknown')
assert torch_geometric.llm.models.LLM.__name__ == 'LLM'
assert datasets.tag_dataset.TAGDataset is datasets.TAGDataset
from torch_geometric.datasets import *

assert CWQDataset.__module__ == 'torch_geometric.datasets.web_qsp_dataset'
"""


def test_slow_modules_are_imported_at_their_first_use():
    subprocess.run([sys.executable, '-c', PROGRAM], check=True)
