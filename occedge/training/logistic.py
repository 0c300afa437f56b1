"""Fitting a 4PL by penalised maximum likelihood."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Floats = NDArray[np.float64]
Bound = tuple[float | None, float | None]


def fit_4pl(
    rows: Floats,
    labels: Floats,
    importance: Floats,
    *,
    guessing: float,
    forgetting: float,
    penalty: float,
    bounds: Sequence[Bound] | None = None,
) -> Floats:
    """The bias, then the weights, that minimise the weighted mean log loss plus `penalty` × Σ weight².

    >>> rows, labels = np.array([[0.0], [1.0]]), np.array([0.0, 1.0])
    >>> fit_4pl(rows, labels, np.ones(2), guessing=0, forgetting=0, penalty=0.01).round(1).tolist()
    [-1.8, 3.6]
    """
    design = np.column_stack([np.ones(len(rows)), rows])
    share, reach = importance / importance.sum(), 1 - guessing - forgetting
    penalties = np.r_[0, np.full(rows.shape[1], penalty)]

    def loss(theta: Floats) -> tuple[float, Floats]:
        sigmoid = expit(np.clip(design @ theta, -30, 30))
        p = guessing + reach * sigmoid
        slope = share * (p - labels) / (p * (1 - p)) * reach * sigmoid * (1 - sigmoid)
        cost = -share @ np.log(np.where(labels > 0, p, 1 - p)) + penalties @ theta**2
        return float(cost), design.T @ slope + 2 * penalties * theta

    start = np.zeros(design.shape[1])
    fitted = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-8}
    )
    return np.asarray(fitted.x)
