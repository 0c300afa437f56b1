"""The four-parameter logistic model."""

from collections.abc import Mapping
from math import tanh

from msgspec import Struct

from occedge.core.estimate import Decision


class FourPL(Struct):
    bias: float
    weights: dict[str, float]
    decision: Decision = Decision()

    def probability(self, features: Mapping[str, float]) -> float:
        return 0.5 + 0.5 * tanh((self.bias + sum(self.evidence(features).values())) / 2)

    def evidence(self, features: Mapping[str, float]) -> dict[str, float]:
        return {name.partition(".")[0]: self.weights[name] * x for name, x in features.items()}
