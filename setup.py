import sys
from pathlib import Path

from setuptools import setup

# Build front ends do not put the project on the path.
sys.path.insert(0, str(Path(__file__).resolve().parent))

from tools.packaging.build import setup_arguments  # noqa: E402

setup(**setup_arguments())
