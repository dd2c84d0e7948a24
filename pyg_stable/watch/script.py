"""Runs a script as `python` would, with a watcher around it."""
import contextlib
import importlib.util
import os
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any


class _AfterImport:
    """Calls back once the script has imported a package.

    Importing it ourselves would come before the script sets its environment.
    """
    def __init__(self, package: str, callback: Callable[[], None]) -> None:
        self.package, self.callback = package, callback

    def find_spec(self, name: str, *args: Any) -> Any:
        if name != self.package:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_call(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                self.callback()

            spec.loader.exec_module = execute_and_call
        return spec


def run_script(argv: list[str], make_watcher: Callable[[], Any],
               package: str = 'torch') -> tuple[int, Any]:
    """Returns the exit status, and the watcher, if `package` was used."""
    watchers: list[Any] = []
    sys.argv = argv
    sys.path[0] = os.path.dirname(os.path.realpath(argv[0]))

    with contextlib.ExitStack() as stack:

        def start() -> None:
            watchers.append(stack.enter_context(make_watcher()))

        if package in sys.modules:
            start()
        else:
            sys.meta_path.insert(0, _AfterImport(package, start))
        status = _status_of(os.path.abspath(argv[0]), watchers)
    return status, watchers[0] if watchers else None


def _status_of(path: str, watchers: list[Any]) -> int:
    try:
        # `run_path` would overwrite `sys.argv[0]`, and drop `__main__` at the
        # end, where exit handlers still need it.
        main = sys.modules['__main__'] = types.ModuleType('__main__')
        main.__file__ = path
        with open(path, 'rb') as file:
            exec(compile(file.read(), path, 'exec'), vars(main))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return request.code or 0
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        if not any(watcher.stopped_the_run for watcher in watchers):
            below = error.__traceback__ and error.__traceback__.tb_next
            traceback.print_exception(type(error), error, below)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0
