"""Component regressions that each leave out some rows, by the fastest route that is accurate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cvbridge.core import threads
from cvbridge.core.arrays import Bools, Floats, Ints, iter_blocks
from cvbridge.models.components.kernel import ROUNDING, CentredRows, Kernel

type RowSelector = Ints | slice
NO_ROWS = slice(0, 0)
"""The rows that the full fit leaves out."""

_CENTRING_SAMPLE_SIZE = 256
_MAX_GROWTH = 1e4
"""Cross-products are used while they magnify rounding error by no more than this."""
_MIN_THREADED_SET_COUNT = 4
"""With fewer sets of rows, BLAS's own threads balance the work better."""


@dataclass(frozen=True, eq=False)
class ComponentSolution:
    """One fit: with k components it predicts y_mean + sum_(a <= k) ((x - x_mean)'directions_a) loadings_a."""

    directions: Floats
    loadings: Floats
    x_mean: Floats
    y_mean: Floats
    training_rss: Floats | None = None
    """Component counts from 0 x responses, where the cross-products give it accurately."""

    def truncate(self, ncomp: int) -> ComponentSolution:
        return ComponentSolution(self.directions[:ncomp], self.loadings[:ncomp], self.x_mean, self.y_mean)

    @property
    def lacks_components(self) -> bool:
        """Whether the rows supplied fewer components than were requested."""
        return bool(len(self.directions)) and not self.directions[-1].any()

    @property
    def slopes(self) -> Floats:
        """Predictors x responses."""
        result: Floats = self.directions.T @ self.loadings
        return result

    def predict(self, x: Floats) -> Floats:
        """Rows x responses."""
        slopes = self.slopes
        result: Floats = x @ slopes + (self.y_mean - self.x_mean @ slopes)
        return result

    def predict_each(self, x: Floats) -> Floats:
        """Rows x component counts from 0 x responses."""
        steps = self.directions[:, None] * self.loadings[:, :, None]
        slopes = np.concatenate((np.zeros((1, *steps.shape[1:])), steps.cumsum(axis=0)))
        values = (slopes.reshape(-1, x.shape[1]) @ x.T).reshape(*slopes.shape[:2], len(x))
        values += (self.y_mean - slopes @ self.x_mean)[:, :, None]
        result: Floats = values.transpose(2, 0, 1)
        return result


def compute_column_multipliers(centred_norms: Floats, raw_norms: Floats, scale: bool) -> Floats:
    """Compute 1, or 1 / norm if `scale`, for each centred column, and 0 if it is constant up to rounding.

    Dividing by norms gives the same fit as dividing by standard deviations.
    """
    return 1 / np.where(centred_norms > ROUNDING * raw_norms, centred_norms if scale else 1.0, np.inf)


class Solver:
    """Holds [x - x_centre, y - y_centre, 1] with its rows in `order`. Solutions are for these columns."""

    def __init__(self, kernel: Kernel, x: Floats, y: Floats, scale: bool, order: Ints | None = None) -> None:
        (n, p), self._kernel, self._scale = x.shape, kernel, scale
        self._columns = np.empty((n, p + y.shape[1] + 1), order="F")
        self.x, self.y = self._columns[:, :p], self._columns[:, p:-1]
        self._columns[:, -1] = 1.0
        self.x_centre, self.y_centre = _centre(x, order, self.x), _centre(y, order, self.y)
        self._total_gram: Floats | None = None

    @cached_property
    def _raw_norms(self) -> Floats:
        squares = np.einsum("ij,ij->j", self.x, self.x)
        return np.asarray(np.sqrt(squares + len(self.x) * self.x_centre**2))

    def visit_row_sets(self, function: Callable[[int], None], row_sets: Sequence[RowSelector]) -> None:
        """Call `function` with the index of each set of rows, in threads if the sets are large."""
        row_count = 0
        if len(row_sets) >= _MIN_THREADED_SET_COUNT:
            row_count = len(self.y[row_sets[0]]) * len(row_sets)
        with threads.use_thread_pool(row_count, self._columns.shape[1]):
            threads.sum_in_threads(function, range(len(row_sets)))

    def solve(self, left_out: Sequence[RowSelector], ncomp: int) -> list[ComponentSolution]:
        """Fit without each set of rows. Slices must not overlap."""
        n, width = self._columns.shape
        solutions: list[ComponentSolution | None] = [None] * len(left_out)
        if n > width:
            solutions = self._solve_by_cross_products(left_out, ncomp)
        pending = [index for index, solution in enumerate(solutions) if solution is None]
        cells = (ncomp + 3 * self.y.shape[1]) * (n + 2 * width)
        for block in iter_blocks(len(pending), cells, max(1, n * width // (2 * cells))):
            solved = self._solve_by_rows([left_out[index] for index in pending[block]], ncomp)
            for index, solution in zip(pending[block], solved, strict=True):
                solutions[index] = solution
        return [solution for solution in solutions if solution]

    def _solve_by_cross_products(
        self, left_out: Sequence[RowSelector], ncomp: int
    ) -> list[ComponentSolution | None]:
        """Each fit's cross-products are those of all rows minus those of its left-out rows."""
        n, width = self._columns.shape
        solutions: list[ComponentSolution | None] = []
        for block in iter_blocks(len(left_out), width * width, min(16, max(1, n // (2 * width)))):
            grams = self._compute_grams(left_out[block])
            if self._total_gram is None:
                is_partition = (
                    all(isinstance(rows, slice) for rows in left_out) and grams[:, -1, -1].sum() == n
                )
                self._total_gram = grams.sum(axis=0) if is_partition else self._columns.T @ self._columns
            np.subtract(self._total_gram, grams, out=grams)
            solutions += self._solve_grams(grams, self._total_gram.diagonal(), ncomp)
        return solutions

    def _compute_grams(self, row_sets: Sequence[RowSelector]) -> Floats:
        width = self._columns.shape[1]
        grams = np.empty((len(row_sets), width, width))

        def fill_gram(index: int) -> None:
            part = self._columns[row_sets[index]]
            np.matmul(part.T, part, out=grams[index])

        self.visit_row_sets(fill_gram, row_sets)
        return grams

    def _solve_grams(
        self, grams: Floats, total_squares: Floats, ncomp: int
    ) -> list[ComponentSolution | None]:
        """Solve each problem that its cross-products determine accurately. `grams` is overwritten."""
        p = self.x.shape[1]
        sums = grams[:, -1].copy()
        means = sums[:, :-1] / sums[:, -1:]
        # Whole rows are contiguous, and a block's outer products stay in cache.
        for block in iter_blocks(len(grams), grams[0].size):
            grams[block, :-1] -= means[block, :, None] * sums[block, None]
        centred = grams[:, :-1, :-1]
        training_squares, x_squares = centred.diagonal(axis1=1, axis2=2).clip(0), total_squares[:p]
        raw_norms = np.sqrt(x_squares + len(self.x) * self.x_centre**2)
        multipliers = compute_column_multipliers(np.sqrt(training_squares[:, :p]), raw_norms, self._scale)
        is_constant = compute_column_multipliers(np.sqrt(x_squares), raw_norms, False) == 0
        is_accurate: Bools = (is_constant | (x_squares <= _MAX_GROWTH * training_squares[:, :p])).all(axis=1)
        if not (multipliers == 1).all():
            centred[:, :, :p] *= multipliers[:, None]
            centred[:, :p, :p] *= multipliers[:, :, None]
        directions, loadings = self._kernel.from_cross_products(centred[:, :p, :p], centred[:, p:, :p], ncomp)
        with np.errstate(all="ignore"):
            directions *= multipliers[:, None]
            # Each score has norm 1, and is a sum of columns whose squared norms add up to this.
            growth = directions**2 @ x_squares
            # The scores are orthonormal, so each component takes q^2 from the training sum of squares.
            rss = np.concatenate((training_squares[:, None, p:], -(loadings**2)), axis=1).cumsum(axis=1)
            rounding = growth.max(axis=1, initial=1)[:, None] * total_squares[p:-1]
            has_accurate_rss = (rounding <= 10 * _MAX_GROWTH * rss[:, -1]).all(axis=1)
        is_accurate &= (growth <= _MAX_GROWTH).all(axis=1)
        solutions: list[ComponentSolution | None] = [None] * len(grams)
        for j in is_accurate.nonzero()[0].tolist():
            training_rss = rss[j] if has_accurate_rss[j] else None
            solutions[j] = ComponentSolution(
                directions[j], loadings[j], means[j, :p], means[j, p:], training_rss
            )
        return solutions

    def _solve_by_rows(self, left_out: Sequence[RowSelector], ncomp: int) -> list[ComponentSolution]:
        x, p = self.x, self.x.shape[1]
        masks = np.ones((len(left_out), len(x)))
        for mask, rows in zip(masks, left_out, strict=True):
            mask[rows] = 0
        counts = masks.sum(axis=1, keepdims=True)
        x_means, y_means = masks @ x / counts, masks @ self.y / counts
        squares = sum(masks[:, rows] @ x[rows] ** 2 for rows in iter_blocks(len(x), p, 64))
        centred_squares = squares - counts * x_means**2
        for j, column in np.argwhere(centred_squares * _MAX_GROWTH < squares):
            centred_squares[j, column] = masks[j] @ (x[:, column] - x_means[j, column]) ** 2
        multipliers = compute_column_multipliers(np.sqrt(centred_squares), self._raw_norms, self._scale)
        y = (self.y.T - y_means[:, :, None]) * masks[:, None]
        centred = CentredRows(x, masks, x_means, multipliers)
        directions, loadings = self._kernel.from_rows(centred, y, self._raw_norms * multipliers, ncomp)
        return list(
            map(ComponentSolution, directions * multipliers[:, None], loadings, x_means, y_means, strict=True)
        )


def solve_all_rows(kernel: Kernel, x: Floats, y: Floats, scale: bool, ncomp: int) -> ComponentSolution:
    """Fit all rows, for the columns as they are given."""
    solver = Solver(kernel, x, y, scale)
    (solution,) = solver.solve([NO_ROWS], ncomp)
    return replace(
        solution, x_mean=solution.x_mean + solver.x_centre, y_mean=solution.y_mean + solver.y_centre
    )


def _centre(columns: Floats, order: Ints | None, out: Floats) -> Floats:
    """Write the columns minus a rough mean to `out`, in blocks so that each is read from memory once.

    Every fit subtracts its own exact mean. This one only prevents cancellation, so a sample suffices.
    """
    # A fixed layout fixes the order of summation, so equal data give identical fits.
    centre: Floats = np.asfortranarray(columns[:: 1 + len(columns) // _CENTRING_SAMPLE_SIZE]).mean(axis=0)

    def centre_block(block: slice) -> None:
        source, target = columns[:, block].T, out[:, block].T
        if order is None:
            np.subtract(source, centre[block, None], out=target)
        else:
            # The subtraction reads memory in sequence, so the gather finds its source in cache. With the
            # default mode, NumPy would gather into a buffer first.
            (source - centre[block, None]).take(order, 1, target, "wrap")

    with threads.use_thread_pool(*columns.shape):
        threads.sum_over_blocks(centre_block, len(centre), len(columns))
    return centre
