"""Says why an operation of the second run is not among those of the first."""
import multiprocessing
from typing import NamedTuple

from pyg_stable.diagnose.place import Place

_SEED = "Call 'pyg_stable.make_repeatable(seed)' first."

TWO_RESULTS = (f'The operation gave two results for the same inputs. {_SEED} '
               f'Keep the number of threads fixed.')
TORCH = f"PyTorch's generator is not seeded. {_SEED}"
ORDER = (f"The loader's order is drawn from an unseeded generator. {_SEED} Or "
         f"use 'pyg_stable.SeededLoader'.")
OUTSIDE = ("An input came from outside PyTorch: a 'default_rng()' or "
           "'Random()' without a seed, the order of a set (fix "
           "PYTHONHASHSEED), the time, or a file that the first run wrote.")
WORKERS = ("The data may come from a loader's workers, whose seed is drawn at "
           "random. Use 'pyg_stable.SeededLoader'.")


class Source(NamedTuple):
    """An operation at which a difference begins."""
    number: int
    name: str
    place: Place
    module: str
    step: int
    cause: str

    @property
    def may_be_a_clock(self) -> bool:
        return self.cause in (OUTSIDE, WORKERS)

    def describe(self, reached: str) -> str:
        side = 'backward' if self.place.backward else 'forward'
        rows = [('module', self.module),
                ('line', f'{self.place.position}: {self.place.source}'),
                ('step', f'{self.step}, {side}'), ('operation', self.name),
                ('reached', reached), ('cause', self.cause)]
        return '\n'.join(
            [f'The runs differ from operation {self.number} on.'] +
            [f'  {key:<10} {text}' for key, text in rows if text])


def of_new_inputs(unseeded: list[str]) -> str:
    if unseeded:
        return f"{' and '.join(unseeded)} generator is not seeded. {_SEED}"
    return WORKERS if multiprocessing.active_children() else OUTSIDE
