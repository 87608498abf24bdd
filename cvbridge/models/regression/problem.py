"""A solved regression as plain arrays, which is all that the fast paths read."""

from dataclasses import dataclass

from cvbridge.core.arrays import Floats
from cvbridge.models.families import Family
from cvbridge.models.regression.factorisation import Factorisation
from cvbridge.models.regression.irls import Control, IrlsSolution, compute_start_eta
from cvbridge.models.response import Response


@dataclass(frozen=True, slots=True, eq=False)
class Problem:
    family: Family
    response: Response
    offset: Floats | None
    control: Control
    solution: IrlsSolution
    """On all the rows."""
    given_start_eta: Floats | None
    estimates_theta: bool
    """Whether each refit estimates a negative binomial's theta, starting from that of `family`."""

    def compute_start_eta(self) -> Floats:
        given = self.given_start_eta
        return compute_start_eta(self.family, self.response) if given is None else given

    @property
    def y(self) -> Floats:
        return self.response.y

    @property
    def mu(self) -> Floats:
        return self.solution.mu

    @property
    def factorisation(self) -> Factorisation:
        return self.solution.factorisation

    @property
    def rank(self) -> int:
        return self.solution.factorisation.rank

    @property
    def has_clear_rank(self) -> bool:
        """Whether every training set of full rank keeps the same columns as all the rows do."""
        factorisation, weights = self.factorisation, self.response.weights
        # A row of zero weight may lie outside the others' span, where aliasing decides its prediction.
        if factorisation.kept is not None and weights is not None and not weights.all():
            return False
        return factorisation.rank > 0 and factorisation.margin > 2
