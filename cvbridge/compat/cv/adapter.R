# The R side of r_functions.py.

CRITERIA <- c(mse = "mse", rmse = "rmse", BayesRule = "misclassification", BayesRule2 = "misclassification")

cv_adapter <- list(
  prepare = function(frame) {
    list(model = frame$model, data = if (is_given(frame, "data")) frame$data, criterion = frame$criterion)
  },
  capture = function(frame, value, prepared, caller) {
    if (is.null(value)) stop("cv() returned no result.")
    # The repeats are listed last first.
    repeats <- if (inherits(value, "cvList")) rev(unclass(value)) else list(value)
    first <- repeats[[1L]]
    if (inherits(prepared$model, "glm") && !identical(first$method, "exact") && !is.null(first$method)) {
      stop("method = \"", first$method, "\" approximates the refits of a GLM. cvbridge implements \"exact\".")
    }
    name <- Find(function(name) identical(prepared$criterion, getExportedValue("cv", name)), names(CRITERIA))
    get_mean <- function(field) if (!is.null(first[[field]])) mean(vapply(repeats, function(x) as.double(x[[field]]), 0))
    is_leave_one_out <- first$k %in% c("n", "loo", length(prepared$model$residuals))
    list(
      arguments = list(model = if (is.null(prepared$data)) capture_fit(prepared$model) else capture_model(prepared$model, prepared$data),
                       loss = if (is.null(name)) capture_cost(prepared$criterion, "criterion") else CRITERIA[[name]],
                       k = if (!is_leave_one_out) first$k, repeats = if (length(repeats) > 1L) length(repeats), seed = first$seed),
      answer = list(risk = get_mean("CV crit"), risk_adjusted = get_mean("adj CV crit"),
                    se = if (length(repeats) == 1L && !is.null(name)) get_mean("SE adj CV crit")),
      observations = list(method = first$method),
      unchecked = if (!is.null(first$confint)) "the confidence interval."
    )
  }
)

ADAPTERS <- list(cv.lm = cv_adapter, cv.glm = cv_adapter)
