"""What every trainable method has in common."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

Progress = Callable[[float], object]  # takes the share that is done, and may raise to stop the work
Split = tuple[Any, Any]  # samples and targets
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
NonNegative = Annotated[float, Field(ge=0, le=1e9)]


def quietly(_: float) -> None:
    pass


def part(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))


def context() -> Any:
    """A field that is data to learn from, and so not a setting."""
    return field(default=None, repr=False, metadata={"is_context": True})


def take(samples: Any, places: Any) -> Any:
    return [samples[place] for place in places] if isinstance(samples, Sequence) else samples[places]


@dataclass(kw_only=True, eq=False)
class Estimator:
    """The fields are the settings. All that `fit` learns is in `learnt`, as arrays, so the two make the whole model."""

    GRID: ClassVar[Mapping[str, Sequence[Any]]] = {}

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    learnt: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False, metadata={"is_context": True})

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self) if not each.metadata}

    def but(self, **settings: Any) -> Self:
        return dataclasses.replace(self, learnt=dict(self.learnt), **settings)

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        raise NotImplementedError

    def tune(
        self,
        training: Split,
        validation: Split,
        keep: Collection[str] = (),
        progress: Progress = quietly,
    ) -> Self:
        """A copy with the settings of `GRID` that do best on `validation`, apart from those to `keep`. It is fitted."""
        return self._tune(training, validation, keep, progress)

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        """Each method knows what its candidates can share."""
        raise NotImplementedError

    def _search(
        self,
        merit: Callable[[Self], float],
        keep: Collection[str],
        progress: Progress,
        rounds: int = 1,
        margin: float = 0,
    ) -> Self:
        """One setting at a time. A value must gain more than `margin` to take the place of the one in hand."""
        steps = [(name, value) for name, values in self.GRID.items() if name not in keep for value in values] * rounds
        known: dict[str, float] = {}

        def judge(candidate: Self) -> float:
            if (key := repr(candidate)) not in known:
                known[key] = merit(candidate.but())
            return known[key]

        chosen = self.but()
        for done, (name, value) in enumerate(steps):
            progress(done / len(steps))
            if judge(candidate := chosen.but(**{name: value})) > judge(chosen) + margin:
                chosen = candidate
        return chosen

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
