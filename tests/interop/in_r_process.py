"""Tests for a process that has itself started R. test_rpy2.py runs them in one."""

import doctest
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from r_answers import assert_agree
from rpy2 import robjects

import cvbridge as cb
from cvbridge.bridge.embedded import from_r
from cvbridge.core import tolerances
from cvbridge.formula.functions import FUNCTIONS
from cvbridge.interop.r_models import DESCRIBE_FILES
from cvbridge.models.fit import as_fit


def evaluate_in_r(code):
    return robjects.r(f"identity({{{code}}})")


@pytest.fixture(autouse=True)
def d():
    return evaluate_in_r("""
      library(splines)
      RNGkind("default", "default", "default")
      set.seed(1)
      n <- 48L
      d <- data.frame(x = rnorm(n), z = runif(n, 1, 3), w = sample(3L, n, TRUE), g = c("b", "B", "a"))
      d <- transform(d, y = exp(1 + x / 4 + rnorm(n, sd = 0.3)), b = rbinom(n, 1L, plogis(x)), flag = z > 2,
                     k = rnbinom(n, mu = 3 * z, size = 2), o = ordered(w), f = factor(g, c("b", "a", "B")))
      d$m <- cbind(a = d$x, b = d$z^2)
      d$s <- C(d$f, contr.treatment, base = 2)
      degree <- 2
      knots <- c(1.5, 2.2)
      square <- function(v, shift = 0) (v + shift)^2
      d
    """)


def assert_matches_boot(data, fit):
    evaluate_in_r("set.seed(3)")
    cb.stream_from_r()
    actual = cb.cv_glm(data, fit, K=4)
    robjects.globalenv["fit"], robjects.globalenv["given"] = fit, data
    assert_agree(
        actual.delta, from_r(evaluate_in_r("unname(boot::cv.glm(given, fit, K = 4)$delta)")), tolerances.GLM
    )
    assert cb.get_random_seed().tolist() == list(np.asarray(evaluate_in_r(".Random.seed")))
    return actual


@pytest.mark.parametrize(
    "code",
    [
        "glm(y ~ poly(x, degree) + bs(z, knots = knots) + square(z, shift = 1), data = d, weights = w)",
        "glm(y ~ g + o * x + flag, Gamma('log'), d)",
        "glm(y ~ m + s, data = d)",
        "glm(y ~ f + o, data = d, contrasts = list(f = 'contr.helmert', o = contr.sum(3)))",
        "glm(flag ~ x, binomial('probit'), d, epsilon = 1e-3)",
        "glm(cbind(k, w) ~ x, quasibinomial, d)",
        "glm(k ~ x, quasi(power(1/3), 'mu'), d, offset = log(z))",
        "glm(k ~ splines::ns(z, 2), MASS::negative.binomial(2), d)",
        "glm(y ~ besselJ(z, 1) + I(x > 0.1234567890123456), data = d)",
        "MASS::glm.nb(k ~ z, d)",
    ],
)
def test_rpy2_fits_match_boot(d, code):
    actual = assert_matches_boot(d, evaluate_in_r(code))
    coef = from_r(evaluate_in_r("coef(fit)"))
    assert_agree(actual.fit.coef, coef, tolerances.GLM)
    if "0.123" not in code:
        assert list(actual.fit.coef.index) == list(coef.index)


@pytest.mark.parametrize(
    "terms",
    [
        "sapply(x, function(v) v^2) + mapply(max, z, x) + I({z})",
        "model.matrix(~ x + z)[, -1]",
        "poly(day, 2) + I(day > '2020-01-20') + as.numeric(format(day + 1, '%d'))",
        "I(as.Date(text) > '2020-01-20') + offset(as.numeric(day - opened) / 50)",
        "as.Date(text) + I(as.POSIXlt(as.Date(text))$wday) + grepl('-01-', text)",
        "times(w, 2e9)",
        "I(.(-2)^w)",
    ],
)
def test_unsupported_expressions_are_evaluated_in_r(terms):
    evaluate_in_r("opened <- as.Date('2020-01-01'); d$day <- opened + 5 * d$k; d$text <- format(d$day)")
    evaluate_in_r("times <- function(a, b) a * b")
    assert_matches_boot(evaluate_in_r("d"), evaluate_in_r(f"eval(bquote(glm(y ~ {terms}, data = d)))"))


def test_a_difference_of_times_keeps_its_units():
    evaluate_in_r("d$start <- as.POSIXct('2020-01-01', 'UTC'); d$end <- d$start + 3600 * (1 + d$z)")
    assert_matches_boot(evaluate_in_r("d"), evaluate_in_r("glm(as.numeric(end - start) ~ x, data = d)"))


def test_pickle_keeps_result_and_drops_r_functions(d):
    result = cb.cv_glm(d, evaluate_in_r("glm(y ~ square(x), data = d)"), K=2)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.delta == result.delta).all()
    with pytest.raises(cb.InputError, match="cannot leave its process"):
        copy.fit.predict({"x": [1.0]})


def test_interpreter_implements_every_listed_function():
    robjects.globalenv["files"] = robjects.StrVector(DESCRIBE_FILES)
    names = from_r(
        evaluate_in_r("scope <- new.env(); for (file in files) sys.source(file, scope); scope$INTERPRETED")
    )
    assert "poly" in names
    assert set(names) <= set(FUNCTIONS)


def test_data_or_fit_may_be_python_object(d):
    expected = from_r(evaluate_in_r("boot::cv.glm(d, glm(y ~ x + f, data = d))$delta"))
    plain = from_r(evaluate_in_r("d[c('y', 'x', 'f')]"))
    assert_agree(
        cb.cv_glm(plain, evaluate_in_r("lm(y ~ x + f, d)")).delta, expected, tolerances.LEAST_SQUARES
    )
    assert_agree(cb.cv_glm(d, cb.glm("y ~ x + f", plain)).delta, expected, tolerances.LEAST_SQUARES)
    assert_agree(
        cb.cv_glm(d, evaluate_in_r("glm(d$y ~ d$x + d$f)")).delta, expected, tolerances.LEAST_SQUARES
    )


def test_a_cost_may_be_an_r_function(d):
    fit, cost = (
        evaluate_in_r("(fit <- glm(y ~ x, data = d))"),
        evaluate_in_r("(cost <- function(y, p) median(abs(y - p)))"),
    )
    expected = from_r(evaluate_in_r("set.seed(1); boot::cv.glm(d, fit, cost, 4)$delta"))
    assert_agree(cb.cv_glm(d, fit, cost, 4, rng=cb.RRandom(1)).delta, expected, tolerances.LEAST_SQUARES)


def test_cv_lm_matches_daag():
    cars = evaluate_in_r("transform(cars, parts = I(as.list(speed)))")
    for form in ("dist ~ speed", evaluate_in_r("lm(dist ~ speed, cars)")):
        result = cb.cv_lm(cars, form, m=5)
        assert round(result.ms, 4) == 254.2661
        assert list(result.data) == ["speed", "dist", "parts", "Predicted", "cvpred", "fold"]


def test_names_and_labels_are_not_evaluated():
    unusual_data = evaluate_in_r(r"""
      labels <- c("\u00e9", "\"); stop(\"", "\u65e5")
      odd <- data.frame(d$y, d$x, 2^40 + 1e9 * d$k, factor(d$w, labels = labels), d$o)
      names(odd) <- c("sale price", "a`b", "gr\u00f6\u00dfe", "stop(\"ran\")", "it's")
      odd
    """)
    actual = assert_matches_boot(unusual_data, evaluate_in_r("glm(`sale price` ~ ., data = odd)"))
    assert list(actual.fit.coef.index) == from_r(evaluate_in_r("names(coef(fit))"))
    assert list(cb.lm("`sale price` ~ .", unusual_data).coef.index) == list(actual.fit.coef.index)


def test_na_of_every_type_drops_its_row():
    incomplete_data = evaluate_in_r(
        "d$x[1] <- d$w[2] <- d$g[3] <- d$flag[4] <- d$f[5] <- NA; rownames(d) <- paste0('r', 1:n); d"
    )
    fit = cb.lm("y ~ x + w + g + flag + I(f == 'a'):z", incomplete_data)
    expected = from_r(evaluate_in_r("fitted(lm(y ~ x + w + g + flag + I(f == 'a'):z, d))"))
    assert len(expected) == 43
    pd.testing.assert_series_equal(
        fit.fitted, expected, rtol=tolerances.LEAST_SQUARES, check_index_type=False
    )


def test_a_fit_keeps_the_degree_that_it_was_made_with():
    fit = evaluate_in_r("fit <- glm(y ~ poly(x, degree), data = d); degree <- 5; fit")
    with pytest.warns(cb.CvbridgeWarning, match="degree = 2"):
        assert_agree(as_fit(fit).coef, from_r(evaluate_in_r("coef(fit)")), tolerances.LEAST_SQUARES)


def test_data_modified_after_lm_is_detected():
    with pytest.warns(cb.CvbridgeWarning, match="other fitted values"):
        cb.press(evaluate_in_r("fit <- lm(y ~ x, d); d$y[1] <- 0; fit"))


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("lm(y ~ x, data = d, tol = 0.1)", "tol"),
        ("own <- gaussian(); own$variance <- function(mu) mu^0; glm(y ~ x, own, d)", "family"),
        ("own <- poisson(); own$linkinv <- function(eta) exp(eta); glm(k ~ x, own, d)", "link"),
        ("fit <- glm(y ~ bs(z, knots = knots), data = d); knots <- c(2, 2.5); fit", "knots"),
        ("fit <- lm(y ~ x, d); d$x <- as.list(d$x); fit", "list"),
        ("lm(cbind(y, z) ~ x, d)", "mlm"),
        ("loess(y ~ x, d)", "loess"),
        ("y ~ x", "Python text"),
    ],
)
def test_inexact_conversion_is_rejected(d, code, pattern):
    with pytest.raises(cb.InputError, match=pattern):
        cb.cv_glm(d, evaluate_in_r(code))


def test_a_matrix_is_not_a_frame():
    with pytest.raises(cb.InputError, match="Cannot use an R matrix"):
        cb.lm("a ~ b", evaluate_in_r("d$m"))


@pytest.mark.parametrize("kind", ["Rejection", "Rounding"])
def test_stream_converts_in_both_directions(kind):
    expected = from_r(
        evaluate_in_r(f"suppressWarnings(set.seed(5, sample.kind = '{kind}')); sample(1000, 900, TRUE)")
    )
    rng = cb.RRandom(5, kind)
    drawn = list(rng.sample(1000, 300, True))
    evaluate_in_r("RNGkind(sample.kind = 'Rejection')")
    cb.stream_to_r(rng)
    drawn += list(from_r(evaluate_in_r("sample(1000, 300, TRUE)")))
    cb.stream_from_r(rng)
    assert drawn + list(rng.sample(1000, 300, True)) == list(expected)


def test_state_with_na_round_trips():
    evaluate_in_r(".Random.seed[5] <- NA; before <- .Random.seed")
    cb.stream_from_r()
    evaluate_in_r("set.seed(2)")
    cb.stream_to_r()
    assert from_r(evaluate_in_r("identical(before, .Random.seed)"))


def test_an_unseeded_r_is_seeded_first():
    evaluate_in_r("rm(.Random.seed)")
    cb.stream_from_r()
    assert cb.runif(1)[0] == from_r(evaluate_in_r("runif(1)"))


def test_another_generator_is_refused():
    evaluate_in_r("RNGkind('Wichmann-Hill')")
    with pytest.raises(cb.InputError, match="Mersenne-Twister"):
        cb.stream_from_r()


def test_concurrent_calls_are_serialised(d):
    fit = evaluate_in_r("glm(y ~ square(x) + g, data = d)")
    expected = [
        from_r(evaluate_in_r(f"set.seed({k}); boot::cv.glm(d, glm(y ~ I(x^2) + g, data = d), K = 3)$delta"))
        for k in range(8)
    ]
    with ThreadPoolExecutor(4) as pool:
        deltas = list(pool.map(lambda k: cb.cv_glm(d, fit, K=3, rng=cb.RRandom(k)).delta, range(8)))
    assert_agree(deltas, expected, tolerances.LEAST_SQUARES)


@pytest.mark.parametrize("column", ["k", "flag", "g"])
def test_missing_values_from_pandas2ri_are_dropped(column):
    from rpy2.robjects import pandas2ri

    data = evaluate_in_r(f"d${column}[c(1, 5)] <- NA; d[c('y', '{column}')]")
    with (robjects.default_converter + pandas2ri.converter).context():
        frame = robjects.conversion.get_conversion().rpy2py(data)
    expected = from_r(evaluate_in_r(f"unname(fitted(lm(y ~ {column}, d)))"))
    assert_agree(cb.lm(f"y ~ {column}", frame).fitted, expected, tolerances.LEAST_SQUARES)


@pytest.mark.parametrize("function", [cb.stream_from_r, cb.stream_to_r])
def test_docstring_example(function):
    text = function.__doc__.replace("# doctest: +SKIP", "")
    example = doctest.DocTestParser().get_doctest(text, {}, function.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
