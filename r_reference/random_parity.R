# R's side of tests/random_parity: one model on one frame, fitted and cross-validated.
#
# A case is a list of formula, fitter, family, weights, offset, epsilon, maxit, method, K, cost, seed and sampler.

costs <- list(
  mse = function(y, yhat) mean((y - yhat)^2),
  mae = function(y, yhat) mean(abs(y - yhat)),
  worst = function(y, yhat) max(abs(y - yhat))
)

# cv.glm evaluates the fit's call again elsewhere, so the call must hold values and not names.
fit_case <- function(case, data) {
  scope <- list2env(list(bs = splines::bs, ns = splines::ns, negative.binomial = MASS::negative.binomial))
  arguments <- list(as.formula(case$formula, scope), data = data)
  for (name in c("weights", "offset")) if (!is.null(case[[name]])) arguments[[name]] <- str2lang(case[[name]])
  control <- list(control = glm.control(case$epsilon, case$maxit))
  switch(case$fitter,
    lm = do.call("lm", arguments),
    glm = do.call("glm", c(arguments, control, list(family = eval(str2lang(case$family), scope)))),
    glm_nb = eval(as.call(c(quote(MASS::glm.nb), arguments, control, list(link = as.name(case$family)))))
  )
}

# The null deviance from glm's usual start, and not from the full model's means.
refit_null_deviance <- function(fit) {
  ones <- matrix(1, length(fit$y))
  settings <- fit[c("offset", "family", "control")]
  refit <- try(do.call(glm.fit, c(list(ones, fit$y, fit$prior.weights), settings)), silent = TRUE)
  if (is.list(refit)) refit$deviance
}

describe_fit <- function(fit) {
  table <- summary(fit)$coefficients
  list(
    names = I(as.character(names(coef(fit)))), coefficients = I(unname(coef(fit))), fitted = unname(fitted(fit)),
    errors = I(unname(table[, 2])), deviances = c(deviance(fit), fit$null.deviance),
    refitted_null_deviance = if (inherits(fit, "glm") && !is.null(fit$offset)) refit_null_deviance(fit),
    aic = AIC(fit), theta = fit$theta, converged = !isFALSE(fit$converged),
    # R sets this flag for any model with no columns.
    boundary = isTRUE(fit$boundary) && fit$rank > 0
  )
}

# A binomial glm stores 0 for a row of zero weight, and cv.glm would score against that.
get_observed_response <- function(fit) {
  y <- model.response(model.frame(fit))
  if (is.factor(y)) as.double(y != levels(y)[[1L]]) else if (NCOL(y) == 1L) as.double(y) else fit$y
}

# boot returns neither folds nor predictions, so they are read from what it passes to the cost:
# the full fit, then for each fold its own rows and all the rows.
validate_with_boot <- function(case, data, fit) {
  folds <- predictions <- rep(NA_real_, nrow(data))
  call_count <- 0
  record_cost_call <- function(y, yhat) {
    call_count <<- call_count + 1
    if (anyNA(yhat)) stop("delta would be NaN")
    if (call_count %% 2 == 0) {
      rows <- as.integer(names(y))
      folds[rows] <<- call_count / 2
      predictions[rows] <<- yhat
    }
    costs[[case$cost]](y, yhat)
  }
  fit$y <- setNames(get_observed_response(fit), seq_len(nrow(data)))
  result <- boot::cv.glm(data, fit, record_cost_call, case$K)
  list(risk = result$delta, K = result$K, folds = folds, predictions = predictions)
}

validators <- list(
  cv_glm = validate_with_boot,
  cv_lm = function(case, data, fit) {
    result <- DAAG::cv.lm(data, formula(fit), m = case$K, seed = case$seed, plotit = FALSE, printit = FALSE)
    list(risk = attr(result, "ms"), folds = result$fold, predictions = result$cvpred)
  },
  cv_binary = function(case, data, fit) {
    result <- DAAG::CVbinary(fit, nfolds = case$K, print.details = FALSE)
    list(risk = result$acc.cv, predictions = unname(result$cvhat))
  },
  press = function(case, data, fit) {
    leverages <- hatvalues(fit)
    answer <- list(risk = DAAG::press(fit), leverage = max(leverages))
    # press divides by 1 - leverage, which has few digits near 1. Those rows are refitted here.
    rows <- which(leverages > 1 - 1e-5 & leverages < 1 - 1e-13)
    errors <- residuals(fit) / (1 - leverages)
    for (row in rows) {
      x <- model.matrix(fit)
      y <- model.response(model.frame(fit))
      errors[row] <- y[row] - sum(x[row, ] * coef(lm.fit(x[-row, ], y[-row])), na.rm = TRUE)
    }
    if (length(rows)) answer$refitted_risk <- sum(errors^2)
    answer
  }
)

# What `steps` stores in the answer before any error, with the error and the number of fits that did not converge.
capture_answer <- function(steps) {
  answer <- new.env()
  answer$unconverged <- 0
  count_nonconvergence <- function(w) {
    # With an offset glm also fits the null model, and says so when it is that one.
    matches <- vapply(c("algorithm did not converge", "null deviance did not"), grepl, NA, conditionMessage(w))
    answer$unconverged <- answer$unconverged + matches[[1]] - matches[[2]]
    invokeRestart("muffleWarning")
  }
  locate_error <- function(e) {
    fitting <- Filter(function(frame) identical(sys.function(frame), glm.fit), seq_len(sys.nframe()))
    answer$in_null_model <- length(fitting) && identical(colnames(sys.frame(fitting)$x), "(Intercept)")
  }
  tryCatch(
    withCallingHandlers(steps(answer), warning = count_nonconvergence, error = locate_error),
    error = function(e) answer$error <- conditionMessage(e)
  )
  as.list(answer)
}

run_case <- function(case, data) {
  on.exit(RNGkind(sample.kind = "Rejection"))
  capture_answer(function(answer) {
    fit <- fit_case(case, data)
    list2env(describe_fit(fit), answer)
    # CVbinary fits the full model again.
    answer$unconverged <- -(case$method == "cv_binary" && !fit$converged)
    suppressWarnings(set.seed(case$seed, sample.kind = case$sampler))
    list2env(validators[[case$method]](case, data, fit), answer)
    answer$state <- globalenv()$.Random.seed
  })
}

# The same model and folds with the rows in another order, which changes nothing but the rounding.
# Seed 0 keeps the order. With `perturb`, each number that is not whole also moves by about one unit in its last place.
run_reordered <- function(case, data, folds, seed, perturb) {
  set.seed(seed)
  order <- if (seed) sample(nrow(data)) else seq_len(nrow(data))
  inverse_order <- order(order)
  data <- data[order, ]
  folds <- folds[order]
  for (name in if (perturb) names(Filter(is.double, data))) {
    column <- data[[name]]
    data[[name]] <- column * (1 + (column %% 1 != 0) * sample(-1:1, nrow(data), TRUE) * .Machine$double.eps)
  }
  capture_answer(function(answer) {
    fit <- fit_case(case, data)
    list2env(describe_fit(fit), answer)
    answer$fitted <- answer$fitted[inverse_order]
    answer$unconverged <- 0
    y <- if (case$fitter == "lm") model.response(model.frame(fit)) else get_observed_response(fit)
    cost <- costs[[case$cost]]
    predictions <- numeric(nrow(data))
    risk <- c(0, cost(y, fitted(fit)))
    for (rows in split(seq_along(folds), folds)) {
      call <- fit$call
      call$data <- data[-rows, ]
      refit <- eval(call)
      predictions[rows] <- predict(refit, data[rows, ], type = "response")
      if (anyNA(predictions)) stop("delta would be NaN")
      fold_cost <- cost(y[rows], predictions[rows])
      risk <- risk + length(rows) / nrow(data) * c(fold_cost, fold_cost - cost(y, predict(refit, data, type = "response")))
    }
    answer$predictions <- predictions[inverse_order]
    answer$risk <- switch(case$method,
      cv_glm = risk,
      cv_lm = risk[1],
      cv_binary = mean(round(predictions) == y),
      press = DAAG::press(fit)
    )
  })
}
