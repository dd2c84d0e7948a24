"""Gives way to a real extension that loads, and to ours otherwise.

This runs at every interpreter's start, so it imports only what is loaded.
"""
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

# Each package, and a name that an empty release of it lacks.
PACKAGES = {
    'torch_scatter': 'scatter',
    'torch_sparse': 'SparseTensor',
    'torch_cluster': 'knn',
    'torch_spline_conv': 'spline_conv',
    'pyg_lib': 'ops',
}
FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), 'packages')
VARIABLE = 'PYG_STABLE_EXTENSIONS'


class ExtensionFinder:
    @staticmethod
    def find_spec(name: str, *args: object) -> 'ModuleSpec | None':
        if name not in PACKAGES:
            return None
        from importlib.machinery import PathFinder

        choice = os.environ.get(VARIABLE, '')
        if choice not in ('', 'built-in'):
            raise ValueError(f"{VARIABLE} must be unset or 'built-in' (got "
                             f"'{choice}')")
        if not choice and (real := find_real(name)) is not None:
            from pyg_stable.extensions.trial import why_real_fails

            if why_real_fails(name, real) is None:
                return real
        spec = PathFinder.find_spec(name, [FOLDER])
        vars(spec).update(is_built_in=True)
        return spec

    @staticmethod
    def invalidate_caches() -> None:
        pass


def find_real(name: str) -> 'ModuleSpec | None':
    """Finds a copy that is not ours, also one that is installed editable."""
    for finder in sys.meta_path:
        if finder is ExtensionFinder:
            continue
        spec = finder.find_spec(name, None)
        if spec is not None and os.path.basename(spec.origin
                                                 or '') == f'{name}.py':
            # A shim of ours would hide the later folders.
            spec = finder.find_spec(
                name, [path for path in sys.path if not _has_shim(path, name)])
        if spec is not None and spec.origin is not None:
            return spec
    return None


def hide_shims(folder: str) -> None:
    """So that `find_spec` finds for stock PyG what an import would."""
    from importlib.machinery import PathFinder

    PathFinder.find_spec('pyg_stable', [folder])
    finder = sys.path_importer_cache[folder]
    if finder is None:
        return
    find = finder.find_spec

    def find_spec(name: str, target: None = None) -> 'ModuleSpec | None':
        spec = find(name, target)
        is_file = spec is not None and spec.submodule_search_locations is None
        return None if is_file and name in PACKAGES else spec

    vars(finder).update(find_spec=find_spec)


def _has_shim(folder: str, name: str) -> bool:
    return all(
        os.path.exists(os.path.join(folder, entry))
        for entry in (f'{name}.py', 'pyg_stable'))
