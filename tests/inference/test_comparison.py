import numpy as np
import pytest
from scipy import stats

from cvbridge.core.errors import FitError, InputError
from cvbridge.inference.comparison import compare_losses, find_lowest


@pytest.fixture
def losses():
    rng = np.random.default_rng(1)
    return rng.chisquare(1, (60, 1)) + rng.chisquare(1, (60, 4)) * [0.9, 0.2, 0.1, 0.15]


def test_differences_are_paired_t_tests_against_the_lowest(losses):
    result = compare_losses(losses)
    assert result.lowest == losses.mean(axis=0).argmin() == 2
    assert result.se == pytest.approx(stats.sem(losses))
    for other in (0, 1, 3):
        test = stats.ttest_rel(losses[:, other], losses[:, 2])
        assert result.p_value[other] == pytest.approx(test.pvalue)
        assert result.difference[other] / result.difference_se[other] == pytest.approx(test.statistic)
    assert np.isnan(result.p_value[2])


def test_fold_labels_give_the_standard_error_between_folds(losses):
    means = losses.reshape(6, 10, 4).mean(axis=1)
    result = compare_losses(losses, clusters=np.repeat(list("fedcba"), 10))
    assert result.se == pytest.approx(stats.sem(means))
    assert result.p_value[0] == pytest.approx(stats.ttest_rel(means[:, 0], means[:, 2]).pvalue)


def test_repeated_test_rows_do_not_reduce_standard_error(losses):
    twice = compare_losses(np.tile(losses, (2, 1)), clusters=np.tile(np.arange(60), 2))
    assert twice.se == pytest.approx(compare_losses(losses).se)


def test_one_se_rule_takes_the_simplest_within_a_standard_error():
    noise = np.array([[-1.0], [1.0]])  # The standard error of each column is 1.
    losses = noise + np.array([6.5, 5.9, 5.5, 5.0])
    assert compare_losses(losses).choose_one_se() == 1
    assert compare_losses(losses, complexity=[1, 3, 2, 4]).choose_one_se() == 2
    assert compare_losses(losses, complexity=[1, 2, 2, 4]).choose_one_se() == 2
    assert compare_losses(losses).choose_one_se(paired=True) == 3


def test_rounding_error_counts_as_tie(losses):
    result = compare_losses(np.column_stack([losses[:, 0], losses[:, 0] * (1 - 1e-14)]))
    assert (result.lowest, result.p_value[1], result.difference[1]) == (0, 1, 0)
    assert find_lowest(np.array([1.0, 1.0 + 1e-14]), np.array([2.0, 1.0])) == 1


def test_a_candidate_without_a_finite_risk_is_never_chosen(losses):
    losses[0, :2] = np.inf, np.nan
    assert compare_losses(losses).choose_one_se() == 2
    with pytest.raises(FitError, match="finite score"):
        compare_losses(losses[:, :2])


def test_one_case_has_no_standard_error():
    with pytest.raises(InputError, match="at least 2"):
        compare_losses([[1.0, 2.0]]).choose_one_se()
