"""Makes `import torch_geometric` find the fork in its private folder.

This runs at every interpreter's start, so it imports only what is loaded.
"""
import os
import sys

from pyg_stable.extensions.finder import (
    ExtensionFinder,
    find_real,
    hide_shims,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.metadata import Distribution, DistributionFinder

_PACKAGE_DIR = os.path.dirname(os.path.abspath(__file__))
SITE_DIR = os.path.dirname(_PACKAGE_DIR)
FORK_DIR = os.path.join(_PACKAGE_DIR, '_fork')


class BaseMetadataFinder:
    """Answers `importlib.metadata` look-ups of PyG with the fork's base."""
    @staticmethod
    def find_spec(*args: object, **kwargs: object) -> None:
        return None

    @staticmethod
    def invalidate_caches() -> None:
        pass

    @staticmethod
    def find_distributions(
        context: 'DistributionFinder.Context | None' = None,
    ) -> 'Iterator[Distribution]':
        # Installers list a folder without a name, and so never see this.
        if context is None or not context.name or FORK_DIR not in context.path:
            return
        if context.name.lower().replace('-', '_') != 'torch_geometric':
            return
        from importlib.machinery import PathFinder
        from importlib.metadata import Distribution, MetadataPathFinder

        # A copy of PyG that is imported in the fork's place answers first.
        earlier = list(context.path[:context.path.index(FORK_DIR)])
        spec = PathFinder.find_spec('torch_geometric', earlier)
        if spec is not None and spec.origin is not None:
            yield from MetadataPathFinder.find_distributions(
                type(context)(name=context.name, path=earlier))
        yield Distribution.at(os.path.join(FORK_DIR, 'upstream-info'))


def is_switched_off() -> bool:
    return os.environ.get('PYG_STABLE') == '0'


def activate() -> None:
    """Puts the fork just before the folder where stock PyG would be."""
    # The plain line of our `.pth` file, meant for editors, adds it last.
    sys.path[:] = [path for path in sys.path if not _same(path, FORK_DIR)]
    if is_switched_off():
        hide_shims(SITE_DIR)
        return
    sites = (i for i, path in enumerate(sys.path) if _same(path, SITE_DIR))
    sys.path.insert(next(sites, len(sys.path)), FORK_DIR)
    if BaseMetadataFinder not in sys.meta_path:
        sys.meta_path[:0] = [BaseMetadataFinder, ExtensionFinder]


def replace_shim() -> None:
    """Swaps the one-file `torch_geometric.py` for the real package."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    activate()
    others = [path for path in sys.path if not _same(path, SITE_DIR)]
    spec = PathFinder.find_spec('torch_geometric', others)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(
            "PYG_STABLE=0 selects stock PyG, which is not installed. Run "
            "'pip install torch-geometric', or unset PYG_STABLE.",
            name='torch_geometric')
    module = sys.modules['torch_geometric'] = module_from_spec(spec)
    spec.loader.exec_module(module)


def replace_extension_shim(name: str) -> None:
    """The same for the one-file `torch_scatter.py` and its like."""
    from importlib.util import module_from_spec

    activate()
    spec = (find_real
            if is_switched_off() else ExtensionFinder.find_spec)(name)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named '{name}'", name=name)
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)


def _same(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.abspath(path)) == os.path.normcase(folder)
