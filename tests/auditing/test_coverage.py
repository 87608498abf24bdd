"""No resampling call passes unseen: unsupported functions, worker processes and knitr documents."""

import pytest

import cvbridge as cb

pytestmark = pytest.mark.live
CALL = "boot::cv.glm(cars, glm(dist ~ speed, data = cars), K = 2)"
DOCUMENT = f"""---
params:
  degree: 2
---

```{{r, eval=FALSE}}
this is not R
```

```{{r fit, cache=TRUE, fig.path="figures/"}}
fit <- lm(dist ~ poly(speed, params$degree), cars)
plot(cars)
```

```{{r}}
#| error: true
stop("tolerated")
```

```{{r}}
#| eval: false
{CALL}
```

```{{r}}
x <- 1
{CALL}
```

```{{r}}
stop("fatal")
```
"""


@pytest.fixture
def audit_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def audit_script(text, name="script.R", **options):
        (tmp_path / name).write_text(text)
        return cb.audit(name, **options)

    return audit_script


def summarize_calls(report):
    return [(call.location.function, *call.location.lines, call.status) for call in report.calls]


def test_unsupported_resampling_is_unchecked_unless_ignored(audit_text):
    text = f"""a <- {CALL}
    a <- MASS::lda(Species ~ ., iris)
    a <- MASS::lda(Species ~ ., iris, CV = TRUE)
    a <- boot::tsboot(lynx, function(x) coef(lm(x ~ 1)), 2, sim = "fixed", l = 5)
    """
    report = audit_text(text, ignore=["lda"])
    assert summarize_calls(report) == [
        ("cv.glm", 1, "agree"),
        ("lda", 3, "ignored"),
        ("tsboot", 4, "unchecked"),
    ]
    assert report.exit_status == 2
    assert "pass --ignore tsboot" in report.calls[2].explanation
    assert audit_text(text, ignore=["MASS::lda", "tsboot"]).exit_status == 0


def test_ignoring_every_call_is_no_pass(audit_text):
    report = audit_text("a <- MASS::lda(Species ~ ., iris, CV = TRUE)", ignore=["lda"])
    assert (report.exit_status, "nothing was checked" in repr(report)) == (2, True)


def test_cluster_workers_are_checked_or_unchecked(audit_text, tmp_path):
    (tmp_path / ".Rprofile").write_text("from_profile <- TRUE\n")
    report = audit_text(f"""cluster <- parallel::makeCluster(1)
    a <- parallel::clusterCall(cluster, function() stopifnot(from_profile))
    a <- parallel::parLapply(cluster, 1:2, function(i) {CALL})
    parallel::stopCluster(cluster)
    parallel::stopCluster(parallel::makeCluster(1, rscript_args = "--vanilla"))
    """)
    assert report.failure is None
    assert summarize_calls(report) == [("cv.glm", 3, "agree")] * 2 + [("makePSOCKcluster", 5, "unchecked")]


@pytest.mark.r_package("knitr")
def test_document_has_own_line_numbers_and_leaves_no_files(audit_text, tmp_path):
    report = audit_text(DOCUMENT, "report.qmd")
    assert summarize_calls(report) == [("lm", 11, "agree"), ("cv.glm", 27, "agree")]
    assert "failed in the chunk at line 30" in report.failure
    assert [path.name for path in tmp_path.iterdir()] == ["report.qmd"]


def test_fits_are_captured_in_any_call_style(audit_text):
    report = audit_text("""formula <- mpg ~ wt
    fit_rows <- function(train) lm(formula, data = train)
    a <- fit_rows(mtcars[1:20, ])
    a <- lapply(list(mpg ~ hp), lm, data = mtcars)
    a <- with(mtcars, lm(mpg ~ wt))
    a <- lm(lynx ~ time(lynx))
    a <- lm(rnorm(32) ~ wt, mtcars)
    a <- lm(mpg ~ wt, mtcars, subset = rownames(mtcars)[1:9])
    a <- glm(Freq ~ Class + Sex, poisson, Titanic)
    a <- predict(MASS::rlm(mpg ~ wt, mtcars), mtcars)
    a <- try(lm(mpg ~ absent, mtcars), silent = TRUE)
    """)
    assert report.ok, report
    assert [call.location.lines for call in report.calls] == [(line,) for line in (2, 4, 5, 6, 7, 8, 9)]


def test_predictions_with_known_r_bug_are_confirmed_by_r(audit_text, run_emitted_tests):
    text = """fit <- lm(mpg ~ I(wt - mean(wt)), mtcars[1:20, ])
    a <- predict(fit, mtcars[21:32, ], interval = "prediction", se.fit = TRUE)
    a <- predict(glm(vs ~ I(wt / sd(wt)), binomial, mtcars), mtcars[1:3, ])
    a <- predict(lm(mtcars$mpg ~ mtcars$wt), data.frame(wt = 3:4))
    """
    report = audit_text(text, emit="port")
    assert [call.status for call in report.calls if call.location.function == "predict"] == ["r_wrong"] * 3
    assert set(run_emitted_tests(report).values()) == {"passed"}


def test_known_r_bug_does_not_excuse_wrong_predictions(audit_text, monkeypatch):
    predict = cb.Regression.predict
    monkeypatch.setattr(cb.Regression, "predict", lambda *arguments: predict(*arguments) * (1 + 1e-6))
    report = audit_text("a <- predict(lm(mpg ~ I(wt - mean(wt)), mtcars), mtcars[1:3, ])")
    assert report.calls[-1].status == "differ"


@pytest.mark.r_package("caret")
def test_predictions_of_wrong_caret_model_are_confirmed_by_r(audit_text):
    report = audit_text("""set.seed(1)
    control <- caret::trainControl("cv", 2)
    fit <- caret::train(mpg ~ wt + offset(log(hp)) - 1, mtcars[1:20, ], method = "lm", trControl = control)
    a <- predict(fit, mtcars[21:32, ])
    fit <- caret::train(factor(vs) ~ I(wt - mean(wt)), mtcars, method = "glm", trControl = control)
    a <- predict(fit, mtcars[1:3, ], type = "prob")
    """)
    assert [call.status for call in report.calls] == ["r_wrong", "r_wrong", "agree", "r_wrong"]


@pytest.mark.r_package("glmnet")
def test_multinomial_predictions_have_tolerance_of_their_path(audit_text):
    report = audit_text("""x <- as.matrix(iris[1:2])
    fit <- glmnet::glmnet(x, iris$Species, "multinomial", nlambda = 3, lambda.min.ratio = 0.1)
    a <- predict(fit, x[1:3, ], s = 0.1)
    """)
    assert report.ok, report
    assert [comparison.tolerance for comparison in report.calls[1].comparisons] == [1e-8]


def test_fit_with_several_responses_is_replayed(audit_text, run_emitted_tests):
    text = """a <- lm(cbind(mpg, log(hp)) ~ wt + factor(cyl), mtcars)
    responses <- as.matrix(mtcars[c("mpg", "qsec")])
    a <- lm(responses ~ wt, mtcars, weights = gear)
    """
    report = audit_text(text, emit="port")
    assert summarize_calls(report) == [("lm", 1, "agree"), ("lm", 3, "agree")], report
    assert set(run_emitted_tests(report).values()) == {"passed"}
