"""Judges the runs of one example."""
import math
from dataclasses import dataclass, field
from statistics import mean, variance
from typing import Any

MAX_SLOWDOWN = 1.05
SAME_SCORE = 0.005
HEADER = ('| example | seeds | score on stock | on the fork | seconds on '
          'stock | on the fork | speed-up | remark |\n' + '|---' * 8 + '|')

Record = dict[str, Any]


@dataclass
class Result:
    name: str
    scores: list[tuple[float, float]] = field(default_factory=list)
    seconds: list[tuple[float, float]] = field(default_factory=list)
    epochs: list[int] = field(default_factory=list)  # Of the runs cut short.
    errors: dict[str, str] = field(default_factory=dict)

    def add(self, stock: Record, fork: Record) -> None:
        """Compares two runs at the last point that both have reached."""
        if stock['is_cut'] or fork['is_cut']:
            count = min(len(stock['scores']), len(fork['scores']))
            scores, seconds = zip(stock['scores'][count - 1],
                                  fork['scores'][count - 1], strict=True)
            self.epochs.append(count)
            self.scores.append(scores)
            self.seconds.append(seconds)
            return
        if stock['scores'] and fork['scores']:
            self.scores.append((stock['scores'][-1][0], fork['scores'][-1][0]))
        self.seconds.append((stock['seconds'], fork['seconds']))

    @property
    def differs(self) -> bool:
        return any(abs(a - b) > SAME_SCORE for a, b in self.scores)

    @property
    def is_worse(self) -> bool:
        """Whether the score drops by more than two standard errors."""
        if not self.differs:
            return False
        stock, fork = zip(*self.scores, strict=True)
        spread = variance(stock) + variance(fork) if len(stock) > 1 else 0
        noise = 2 * math.sqrt(spread / len(stock))
        return mean(stock) - mean(fork) > max(noise, SAME_SCORE)

    @property
    def is_slower(self) -> bool:
        stock, fork = _means(self.seconds) or (0, 0)
        return fork > MAX_SLOWDOWN * stock

    @property
    def problems(self) -> list[str]:
        found = {
            'WORSE': self.is_worse,
            'SLOWER': self.is_slower,
            'FAILS': list(self.errors) == ['fork'],
        }
        return [name for name in found if found[name]]

    def row(self) -> str:
        remarks = self.problems
        if self.epochs:
            remarks.append(f'first {min(self.epochs)} epochs')
        if self.errors:
            remarks.append(f"{' and '.join(self.errors)}: "
                           f"{list(self.errors.values())[-1][:90]}")
        scores, seconds = _means(self.scores), _means(self.seconds)
        cells = [
            f'`{self.name}`',
            str(len(self.seconds)),
            *([f'{score:.3f}' for score in scores] or ['', '']),
            *([f'{value:.1f}' for value in seconds] or ['', '']),
            f'{seconds[0] / seconds[1]:.2f}' if seconds else '',
            '; '.join(remarks),
        ]
        return f"| {' | '.join(cells)} |"


def _means(pairs: list[tuple[float, float]]) -> list[float]:
    return [mean(values) for values in zip(*pairs, strict=True)]
