"""A bad formula gets an error that names the cause and underlines its position."""

import pytest

import cvbridge as cb
from cvbridge.formula.functions import FUNCTIONS


def get_underlined_text(error):
    *_, line, marks = str(error).split("\n")
    return line[marks.index("^") : len(marks)]


@pytest.mark.parametrize(
    ("formula", "underlined", "message"),
    [
        ("y ~ x1 + lg(x3)", "lg(x3)", "'lg' is not a known function. Did you mean 'log'"),
        ("y ~ np.sqrt(x3)", "np.sqrt(x3)", "Did you mean 'sqrt'"),
        ("y ~ mgcv::s(x1)", "mgcv::s(x1)", "Smooths.*not fitted natively.*cb.r_model"),
        ('y ~ system("ls")', 'system("ls")', "not a known function"),
        ("y ~ `+`(x1, x2)", "`+`", "infix"),
        ("y ~ `(`(x1, stop())", "`(`", "infix"),
        ("y ~ other::x1", "other::x1", "Only a function"),
        ("y ~ x1 %o% x2", "x1 %o% x2", "not a known function"),
        ("y ~ x1 + log(aeg)", "aeg", "no column 'aeg'. Did you mean 'age'"),
        ("sale_price ~ x1", "sale_price", "Did you mean 'sale.price'"),
        ("y ~ poly(x1, i)", "i", "env="),
        ("y ~ floor area", "area", "backticks"),
        ("y ~ x1 + in", "in", "reserved word"),
        ("y ~ x1 + 2020", "2020", "Only 0 and 1"),
        ('y ~ "x1"', '"x1"', "without quotes"),
        ("y ~ x1, x2", ",", r"Join predictors with '\+'"),
        ("y = x1", "=", "Write '~'"),
        ("y ~ x1 ~ x2", "~", "one '~'"),
        ("y + x1", "y + x1", "needs '~'"),
        ("~ x1", "~", "no response"),
        ("y ~ x1)", ")", "closes nothing"),
        ("y ~ log(x3", "", "ends too soon"),
        ("y ~ x1 \u2212 1", "\u2212", "no meaning"),
        ("y ~ I(grp == 'a)", "'", "never closed"),
        (r"y ~ I(grp == '\q')", r"'\q'", "not a known escape"),
        ("y ~ I(x2<-1)", "<-", "'< -'"),
        ("y ~ I(1 < x1 < 5)", "<", "do not chain"),
        ("y ~ I(flag && x2 > 0)", "flag && x2 > 0", "Write '&'"),
        ("y ~ x1 + (1 | grp)", "1 | grp", "Random effects"),
        ("y ~ (1 | rooms)", "1 | rooms", "Random effects.*not fitted natively.*cb.r_model"),
        ("y ~ (x1 | rooms)", "x1 | rooms", "Random effects"),
        ("y ~ (1 + x1 || grp/sex)", "1 + x1 || grp/sex", "Random effects"),
        ("y ~ s(x1, k = 4)", "s(x1, k = 4)", "Smooths.*not fitted natively"),
        ("y ~ te(x1, x2)", "te(x1, x2)", "Smooths.*cb.r_model"),
        ("y ~ seq(1, 10, -1)", "seq(1, 10, -1)", r"by=-1 must have the sign of to - from \(from=1, to=10\)"),
        ("y ~ grepl('(', grp)", "grepl('(', grp)", "is invalid"),
        ("y ~ cbind(x1, x2) %*% 1:3", "cbind(x1, x2) %*% 1:3", "2 columns and the right side has 1 rows"),
        ("y ~ x1^0.5", "0.5", r"write I\(x\^p\)"),
        ("d$y ~ x1", "d$y", "Write y alone"),
        ("y ~ x1 +\n  log(grp)", "log(grp)", "A number is needed here, and this is text"),
        ("y ~ I(x1 + grp + x2)", "x1 + grp", "A number is needed"),
        ("y ~ log(x3, bas = 2, 3)", "log(x3, bas = 2, 3)", "too many arguments"),
        ("y ~ log(x3, base = 2, base = 3)", "log(x3, base = 2, base = 3)", "'base' is given twice"),
        ("y ~ bs(age, d = 4)", "bs(age, d = 4)", "'d' is not one of the arguments"),
        ("y ~ pmax(x1, 0, na = TRUE)", "pmax(x1, 0, na = TRUE)", "'na' is not one of the arguments"),
        ("y ~ cut(age)", "cut(age)", "'breaks' is missing"),
        ("y ~ cut(age, c(1, 1, 90))", "cut(age, c(1, 1, 90))", "distinct"),
        ("y ~ poly(dose, 9)", "poly(dose, 9)", "number of distinct values"),
        ("y ~ poly(x1, 2.5)", "poly(x1, 2.5)", "whole number"),
        ("y ~ relevel(trt, 'none')", "relevel(trt, 'none')", "one of the levels"),
        ("y ~ I(trt > 'low')", "trt > 'low'", "no order"),
        ("y ~ C(trt, c(1, 1, 1))", "C(trt, c(1, 1, 1))", "depend on each other"),
        ("y ~ I(x1 * 1:7)", "x1 * 1:7", "Lengths 7 and 440"),
        ("y ~ x1 + mean(x2)", "mean(x2)", "length 1, and the data has 440 rows"),
        ("y ~ x1 + factor(x1 > 100)", "factor(x1 > 100)", "only the level 'FALSE'"),
        ("y ~ x1 + I(xna - mean(xna))", "I(xna - mean(xna))", "na.rm = TRUE"),
    ],
)
def test_error_underlines_its_position(data, formula, underlined, message):
    with pytest.raises(cb.InputError, match=message) as caught:
        cb.lm(formula, data)
    assert get_underlined_text(caught.value) == underlined


def test_long_formula_is_truncated_around_the_error(data):
    with pytest.raises(cb.FormulaError) as caught:
        cb.lm("y ~ " + "x1 + " * 500 + "agee" + " + x2" * 500, data)
    assert get_underlined_text(caught.value) == "agee"
    assert len(str(caught.value)) < 400


def test_a_call_with_no_arguments_is_refused(vectors):
    for name in filter(lambda name: name[0].isalpha(), FUNCTIONS):
        with pytest.raises(cb.InputError) as caught:
            cb.lm(f"z ~ {name}()", vectors)
        assert get_underlined_text(caught.value) == f"{name}()"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ log(x2)", r"log\(x2\) is undefined in \d+ rows"),
        ("y ~ x1 + y", "also a predictor"),
        ("y ~ x1 + stats::offset(x2)", "is a predictor. For an offset, remove 'stats::'"),
    ],
)
def test_surprising_r_behaviour_warns(data, formula, message):
    with pytest.warns(cb.CvbridgeWarning, match=message):
        cb.lm(formula, data)


def test_logical_or_is_not_a_random_effect(data):
    assert (
        cb.lm("y ~ (flag | x1 > 5)", data).coef.tolist() == cb.lm("y ~ I(flag | x1 > 5)", data).coef.tolist()
    )
