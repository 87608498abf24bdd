"""The numeric rows that a path is fitted to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from cvbridge.core.arrays import Floats, Ints

type Predictors = Floats | sparse.csr_array


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite predictors, response, weights and offset for n rows."""

    family: str
    x: Predictors
    """n x p, without an intercept column."""
    response: Floats
    """n x K. K is 1, except that a multinomial response has each class's proportion."""
    weights: Floats
    """n, already multiplied by the row totals of a response that was given as counts."""
    offset: Floats | None
    """n x K."""
    class_names: tuple[str, ...] = ()
    given_weights: Floats | None = None
    """If the response was given as counts, the weights before they were multiplied by its row totals."""

    def __len__(self) -> int:
        return len(self.weights)

    def take_rows(self, row_indices: Ints) -> Self:
        """Return a copy with only these rows."""
        return replace(
            self,
            x=self.x[row_indices],
            response=self.response[row_indices],
            weights=self.weights[row_indices],
            offset=None if self.offset is None else self.offset[row_indices],
            given_weights=None if self.given_weights is None else self.given_weights[row_indices],
        )

    def get_class_proportions(self) -> Floats:
        """Return the response with one column for each class, including a binomial first class."""
        if self.response.shape[1] > 1:
            return self.response
        return np.hstack([1 - self.response, self.response])

    def get_adjusted_response(self) -> Floats:
        """Return a gaussian response minus its offset, as a vector."""
        return self.response[:, 0] if self.offset is None else self.response[:, 0] - self.offset[:, 0]


def convert_to_dense(x: Predictors | sparse.coo_array[np.float64, tuple[int]]) -> Floats:
    """Return a small block of x as a NumPy array."""
    return x if isinstance(x, np.ndarray) else x.toarray()
