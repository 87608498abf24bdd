# R's fit of a model that statsmodels has fitted.

create_family <- function(family, link, theta) {
  link <- if (startsWith(link, "power(")) power(as.double(gsub("^power\\(|\\)$", "", link))) else make.link(link)
  if (is.null(theta)) getExportedValue("stats", family)(link) else MASS::negative.binomial(theta, link)
}

# `has_counts` says that the response "successes + failures" has two columns, as it has in statsmodels.
parse_model_formula <- function(text, has_counts) {
  scope <- list2env(list(bs = splines::bs), parent = asNamespace("stats"))
  formula <- as.formula(str2lang(text), scope)
  response <- formula[[2L]]
  if (has_counts && is.call(response) && identical(response[[1L]], quote(`+`))) response[[1L]] <- quote(cbind)
  # glm takes classes as a factor, but not as text.
  scope$.as_response <- function(y) if (is.character(y)) factor(y) else y
  formula[[2L]] <- call(".as_response", response)
  formula
}

fit_statsmodels_model <- function(formula, data, fitter, family, weights, offset, has_counts) {
  arguments <- list(parse_model_formula(formula, has_counts), data = quote(data), weights = weights,
                    na.action = na.omit)
  arguments$offset <- offset
  # statsmodels does not stop where R stops, so the reference is the fully converged fit.
  control <- glm.control(epsilon = 1e-14, maxit = 100)
  fit <- switch(fitter,
    lm = do.call(lm, arguments),
    glm = do.call(glm, c(arguments, list(family = do.call(create_family, family), control = control))),
    glm_nb = do.call(MASS::glm.nb, c(arguments, list(control = glm.control(epsilon = 1e-12, maxit = 100))))
  )
  # glm's weights are those of the iteration before the last, so one more iteration updates them.
  if (fitter == "glm" && !anyNA(coef(fit))) {
    fit <- do.call(glm, c(arguments, list(family = fit$family, control = control, start = coef(fit))))
  }
  x <- model.matrix(fit)
  is_lm <- fitter == "lm"
  unscaled <- if (is_lm) summary(fit)$cov.unscaled else summary.glm(fit, dispersion = 1)$cov.unscaled
  as_numbers <- function(values) I(as.double(values))
  list(
    columns = I(as.character(colnames(x))),
    x = as_numbers(x),
    y = as_numbers(if (is_lm) model.response(fit$model) else fit$y),
    coefficients = as_numbers(coef(fit)),
    unscaled_errors = as_numbers(sqrt(diag(unscaled))[colnames(x)]),
    dispersion = sum(residuals(fit, "pearson")^2) / fit$df.residual,
    fitted = as_numbers(fitted(fit)),
    deviance = deviance(fit),
    log_likelihood = as.double(logLik(fit)),
    theta = fit$theta
  )
}
