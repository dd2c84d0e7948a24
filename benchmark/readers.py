"""Reading generated files. The name of the graph gives the number of lines."""
import random
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchmark.cases import LINES, Case


def read(io: Any, case: Case, scratch: Path) -> Callable[[], Any]:
    folder, count = Path(tempfile.mkdtemp(dir=scratch)), LINES[case.graph] // 2
    draw = random.Random(0).random

    def save(name: str, *blocks: Iterable[str]) -> str:
        with open(folder / name, 'w') as file:
            file.writelines(f'{line}\n' for block in blocks for line in block)
        return str(folder / name)

    def points(form: str, count: int = count) -> Iterable[str]:
        return (form.format(draw(), draw(), draw()) for _ in range(count))

    def faces(form: str, first: int) -> Iterable[str]:
        return (form.format(*((i + j) % count + first for j in range(3)))
                for i in range(count))

    plain = '{:.6f} {:.6f} {:.6f}'
    if case.model == 'read_off':
        path = save('mesh', ['OFF', f'{count} {count} 0'], points(plain),
                    faces('3 {} {} {}', 0))
    elif case.model == 'read_obj':
        path = save('mesh', points(f'v {plain}'), faces('f {}/1 {}/1 {}/1', 1))
    elif case.model == 'read_txt_array':
        path = save('table', points(plain, 2 * count))
    elif case.model == 'read_sdf':  # A file of 60 lines, again and again.
        path = save('molecule', ['', '', '', ' 28 27  0'],
                    points('{:10.4f}{:10.4f}{:10.4f} C   0  0', 28),
                    (f'{i:3}{i + 1:3}  1  0' for i in range(1, 28)),
                    ['M  END'])
        return lambda: [io.read_sdf(path) for _ in range(count // 30)]
    else:
        save('set_A.txt', (f'{i + 1}, {(i ^ 1) + 1}' for i in range(count)))
        save('set_graph_indicator.txt',
             (f'{i // 20 + 1}' for i in range(count)))
        return partial(io.read_tu_data, str(folder), 'set')
    return partial(getattr(io, case.model), path)
