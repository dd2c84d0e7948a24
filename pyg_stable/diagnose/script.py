"""Runs a script or a module as `python` would, with a watcher around it."""
import builtins
import contextlib
import importlib.machinery
import importlib.util
import os
import pkgutil
import sys
import types
from collections.abc import Callable
from typing import Any


class _AfterImport:
    """Calls back once the script has imported a package.

    Importing it ourselves would come before the script sets its environment.
    A script may also look for it first, so this stays until the import runs.
    """
    def __init__(self, package: str, callback: Callable[[], None]) -> None:
        self.package, self.callback = package, callback

    def find_spec(self, name: str, *args: Any) -> Any:
        if name != self.package:
            return None
        specs = (finder.find_spec(name, *args) for finder in sys.meta_path
                 if finder is not self and hasattr(finder, 'find_spec'))
        spec: Any = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_call(module: Any) -> None:
                vars(spec.loader).pop('exec_module', None)
                execute(module)
                if self in sys.meta_path:
                    sys.meta_path.remove(self)
                    self.callback()

            spec.loader.exec_module = execute_and_call
        return spec


def run_script(argv: list[str], make_watcher: Callable[[], Any],
               package: str = 'torch') -> tuple[int, Any]:
    """Takes what would follow `python`. Returns the exit status, and the
    watcher, if `package` was used.
    """
    watchers: list[Any] = []
    with contextlib.suppress(
            FloatingPointError), contextlib.ExitStack() as stack:

        def start() -> None:
            watchers.append(stack.enter_context(make_watcher()))

        if package in sys.modules:
            start()
        else:
            sys.meta_path.insert(0, _AfterImport(package, start))
        status = _status_of(argv, watchers)
    return status, watchers[0] if watchers else None


def _status_of(argv: list[str], watchers: list[Any]) -> int:
    try:
        # `runpy` would overwrite `sys.argv[0]`, and drop `__main__` at the
        # end, where exit handlers still need it.
        main = sys.modules['__main__'] = types.ModuleType('__main__')
        vars(main).update(__builtins__=builtins)
        if sys.version_info < (3, 14):
            vars(main).update(__annotations__={})
        exec(_load(argv, main), vars(main))
    except SystemExit as request:
        return _exit_status(request)
    except BaseException as error:
        if not any(watcher.stopped_the_run for watcher in watchers):
            try:
                _report(error)
            except SystemExit as request:
                return _exit_status(request)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _load(argv: list[str], main: types.ModuleType) -> types.CodeType:
    if argv[0] == '-m':
        sys.argv = ['-m', *argv[2:]]
        _search_first(os.getcwd())
        spec = _find_module(argv[1])
        sys.argv[0] = spec.origin
    elif importer := pkgutil.get_importer(os.path.abspath(argv[0])):
        sys.argv = list(argv)  # A folder or an archive.
        _search_first(os.path.abspath(argv[0]))
        if (spec := importer.find_spec('__main__')) is None:
            sys.exit(f"pyg-stable: there is no '__main__.py' in '{argv[0]}'")
    else:
        sys.argv, path = list(argv), os.path.abspath(argv[0])
        _search_first(os.path.dirname(os.path.realpath(path)))
        loader = importlib.machinery.SourceFileLoader('__main__', path)
        vars(main).update(__file__=path, __cached__=None, __loader__=loader)
        return loader.source_to_code(loader.get_data(path), path)

    vars(main).update(__file__=spec.origin, __cached__=spec.cached,
                      __loader__=spec.loader, __package__=spec.parent,
                      __spec__=spec)
    return spec.loader.get_code(spec.name)


def _search_first(folder: str) -> None:
    if not getattr(sys.flags, 'safe_path', False):
        sys.path[0] = folder


def _find_module(name: str) -> Any:
    try:
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(name := f'{name}.__main__')
    except ModuleNotFoundError as error:
        if not name.startswith(f'{error.name}.') and name != error.name:
            raise  # The package is there, and lacks something itself.
        spec = None
    if spec is None:
        sys.exit(f"pyg-stable: there is no module named '{name}'")
    return spec


def _exit_status(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return request.code or 0
    print(request.code, file=sys.stderr)
    return 1


def _report(error: BaseException) -> None:
    trace = error.__traceback__
    while trace and (trace.tb_frame.f_code.co_filename == __file__ or
                     trace.tb_frame.f_code.co_filename.startswith('<frozen')):
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)
