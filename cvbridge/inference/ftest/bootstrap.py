"""The null distribution for partial least squares, by a wild bootstrap on the singular vectors of X.

With centred X = U D V', a draw gives each of y's coordinates on U a random sign, and rotates the residual
at random in the space orthogonal to U. PLS is equivariant under both, so every draw has the observed
residual sum of squares and degrees of freedom, and no estimate of the mean or the variance is plugged in.

A change of sign in U'y is, for the statistic, the same change of sign in U. With normal rows of X and normal
errors, that leaves the data's distribution as it was, so without scaling the size is exact for any slopes.

X does not change, so one decomposition of a fold's training rows serves all the draws.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cvbridge.core import parallel
from cvbridge.core.arrays import Floats, Ints, compute_qr_triangle, iter_blocks
from cvbridge.inference.ftest.simulated_null import SimulatedNull, SimulationOptions, draw_chi_squared
from cvbridge.models.components.spectrum import Spectrum, compute_spectrum
from cvbridge.models.pls import spectrum
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

_MAX_CACHED_CELLS = 1 << 23
"""Draws with at most this many cells are cached. Larger ones are regenerated for each fold."""


@dataclass(frozen=True, eq=False)
class FoldedData:
    """The rows of [1, x, y] by fold, where a long fold's may be rotated onto as few rows as [1, x] needs.

    Fits and sums of squares are unchanged, but for the part of y that is orthogonal to every fold's [1, x].
    """

    intercept: Floats
    x: Floats
    y: Floats
    orthogonal_part: Floats
    """Rows with the responses' cross-products in that part."""
    edges: Ints
    n: int
    sizes: Floats
    scale: bool
    fold_x: Callable[[int], Floats] | None = None
    """Returns a fold's predictors, if the formula learns them from the training rows."""

    def decompose_fold(self, fold: int | None) -> tuple[slice, Floats, Floats, Spectrum]:
        """A fold's rows, the weights that give the training mean, centred x, and its training spectrum."""
        test = slice(0, 0) if fold is None else slice(self.edges[fold], self.edges[fold + 1])
        x, sizes = self.x, self.sizes
        if self.fold_x and fold is not None:
            x = self.fold_x(fold)
            sizes = np.linalg.norm(x, axis=0)
        mean_weights = self.intercept.copy()
        mean_weights[test] = 0
        mean_weights /= mean_weights @ mean_weights
        centred = x - np.outer(self.intercept, mean_weights @ x)
        x_test, centred[test] = centred[test].copy(), 0
        return test, mean_weights, x_test, compute_spectrum(centred, sizes, self.scale)


def compress_rows(x: Floats, y: Floats, splits: Splits, scale: bool) -> FoldedData:
    width, centre = x.shape[1] + 1, np.concatenate((x.mean(axis=0), y.mean(axis=0)))
    parts, orthogonal_part = [], [y[:0]]
    for test in map(splits.get_test_indices, range(len(splits))):
        rows = np.column_stack((np.ones(len(test)), np.hstack((x[test], y[test])) - centre))
        if len(test) > width:
            rows = compute_qr_triangle(rows)
            orthogonal_part.append(rows[width:, width:].copy())
        parts.append(rows[:width])
    z, edges = np.vstack(parts), np.cumsum([0, *map(len, parts)])
    sizes = np.sqrt(np.einsum("ij,ij->j", x, x))
    return FoldedData(
        z[:, 0], z[:, 1:width], z[:, width:], np.vstack(orthogonal_part), edges, len(x), sizes, scale
    )


def order_rows_by_fold(
    x: Floats, y: Floats, splits: Splits, scale: bool, fold_x: Callable[[int], Floats]
) -> FoldedData:
    """Keep all rows, since `fold_x` differs between folds and no single rotation compresses them all."""
    n, order, sizes = len(y), splits.rows, np.linalg.norm(x, axis=0)
    rows = np.ones(n), x[order], y[order] - y.mean(axis=0), y[:0]
    return FoldedData(*rows, splits.starts, n, sizes, scale, lambda fold: fold_x(fold)[order])


@dataclass(frozen=True, eq=False)
class _Bootstrap:
    data: FoldedData
    ncomp: int
    left: Floats
    """U, for all the rows."""
    residual_root: Floats
    """A root of the responses' cross-products off the mean and U, with a column for each axis at most."""
    simulation: SimulationOptions
    cached_draws: list[tuple[Floats, Floats]] | None = None

    def iter_draws(self) -> Iterator[tuple[Floats, Floats]]:
        """Blocks of draws x responses x rows, and their orthogonal sums of squares, equal for all folds."""
        stream, (rows, rank), intercept = RRandom(self.simulation.seed), self.left.shape, self.data.intercept
        (responses, axes), rotated = self.residual_root.shape, self.data.y.T @ self.left
        width = responses * rows + self.ncomp * min(self.data.x.shape)
        for block in iter_blocks(
            self.simulation.draws, width, min_size=min(64, 1 + _MAX_CACHED_CELLS // (8 * width))
        ):
            count = block.stop - block.start
            signs = np.where(stream.runif(count * rank) < 0.5, -1.0, 1.0).reshape(count, 1, rank)
            noise = stream.rnorm(count * axes * rows).reshape(count, axes, rows)
            noise -= (
                _multiply_stack(_multiply_stack(noise, self.left), self.left.T)
                + (noise @ intercept)[:, :, None] * intercept / self.data.n
            )
            noise = np.concatenate(
                (noise, _draw_wishart_root(stream, count, axes, self.data.n - rows)), axis=2
            )
            rotated_noise = self.residual_root @ np.linalg.inv(np.linalg.cholesky(noise @ noise.mT)) @ noise
            projected, orthogonal_part = rotated_noise[:, :, :rows], rotated_noise[:, :, rows:]
            yield (
                _multiply_stack(signs * rotated, self.left.T) + projected,
                np.vecdot(orthogonal_part, orthogonal_part),
            )

    def __call__(self, fold: int) -> tuple[Floats, Floats]:
        """A fold's degrees of freedom, and its two sums of squares for the data and then for each draw."""
        test, mean_weights, x_test, (left, values, right) = self.data.decompose_fold(fold)
        x_test = x_test @ right

        def compute_sums(y: Floats, orthogonal_part: Floats) -> tuple[Floats, Floats]:
            y = y - (y @ mean_weights)[:, :, None] * self.data.intercept
            y_test, y[:, :, test] = y[:, :, test].copy(), 0
            rotated = _multiply_stack(y, left)
            slopes = spectrum.compute_slopes(values, rotated, self.ncomp)
            errors = y_test - _multiply_stack(slopes, x_test.T), y - _multiply_stack(slopes * values, left.T)
            # The orthogonal part adds once to S_test, and to S_train in all the folds but one.
            multiplicity = np.array([1, len(self.data.edges) - 2])[:, None, None] / (len(self.data.edges) - 1)
            return rotated, np.array(
                [np.vecdot(part, part) for part in errors]
            ) + multiplicity * orthogonal_part

        rotated, observed = compute_sums(self.data.y.T[None], (self.data.orthogonal_part**2).sum(axis=0))
        sums = np.concatenate(
            [observed, *(compute_sums(*block)[1] for block in self.cached_draws or self.iter_draws())], axis=1
        )
        return spectrum.compute_degrees_of_freedom(values, rotated[0], self.ncomp), sums


def _draw_wishart_root(stream: RRandom, count: int, size: int, df: int) -> Floats:
    """Draw Bartlett factors, whose cross-products are those of `size` rows of `df` standard normals."""
    columns = min(size, df)
    root = np.tril(stream.rnorm(count * size * columns).reshape(count, size, columns))
    for column in range(columns):
        root[:, column, column] = np.sqrt(draw_chi_squared(stream, count, df - column))
    return root


def _multiply_stack(stack: Floats, matrix: Floats) -> Floats:
    """One matrix product for the whole stack, which NumPy would compute one matrix at a time."""
    count, responses, length = stack.shape
    flat: Floats = stack.reshape(count * responses, length) @ matrix
    return flat.reshape(count, responses, matrix.shape[1])


def run_bootstrap(
    data: FoldedData, ncomp: int, training_rows: Ints, simulation: SimulationOptions
) -> tuple[Floats, Floats, list[SimulatedNull]]:
    """For each response: S_train, the training fits' total degrees of freedom, and the null distribution."""
    left, f, responses = data.decompose_fold(None)[3].left, len(data.edges) - 1, data.y.shape[1]
    residuals = np.vstack((data.y - left @ (left.T @ data.y), data.orthogonal_part))
    _, lengths, axes = np.linalg.svd(residuals, full_matrices=False)
    task = _Bootstrap(data, ncomp, left, (axes.T * lengths)[:, : data.n - 1 - left.shape[1]], simulation)
    if simulation.draws * data.y.size <= _MAX_CACHED_CELLS:
        task = replace(task, cached_draws=list(task.iter_draws()))
    sums, degrees_of_freedom = np.zeros((2, 1 + simulation.draws, responses)), np.zeros(responses)
    outcomes = parallel.map_parallel(task, range(f), "Bootstrap", simulation.n_jobs)
    for rows, (fold_degrees_of_freedom, fold_sums) in zip(training_rows, outcomes, strict=True):
        # The trace is unbounded where a component is ill-determined, but a fit cannot use more than its rows.
        degrees_of_freedom += np.minimum(fold_degrees_of_freedom, rows)
        sums += fold_sums
    ratios = (f - 1) * sums[0, 1:] / sums[1, 1:]
    return sums[1, 0], degrees_of_freedom, [SimulatedNull(column) for column in ratios.T]
