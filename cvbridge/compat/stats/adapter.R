# The R side of r_functions.py.

is_registered_model <- function(fit) inherits(fit, "lm") && !inherits(try(find_model_type(fit), silent = TRUE), "try-error")

fit_adapter <- list(capture = function(frame, value, prepared, caller) {
  if (!inherits(value, "lm")) return(NULL)
  # Only the fit itself can be replayed with several responses, so the model registry does not match "mlm".
  model <- capture_model(attach_arguments(structure(value, class = setdiff(class(value), "mlm")), caller))
  # A term such as d$x is renamed for Python, so its coefficient is matched by position.
  has_same_terms <- identical(model$formula, as_text(call("~", value$terms[[2L]], value$terms[[3L]])))
  answer <- list(columns = if (has_same_terms) I(as.character(rownames(as.matrix(value$coefficients)))),
                 coef = as_numbers(value$coefficients), fitted = as_numbers(value$fitted.values))
  list(arguments = list(model = model), answer = c(answer, MODEL_ADAPTERS[[model$type]]$get_quantities(value)))
})

# The condition number of the design with unit-length columns.
compute_condition <- function(fit) {
  if (is.null(fit$qr) || !fit$rank) return(1)
  r <- qr.R(fit$qr)[seq_len(fit$rank), seq_len(fit$rank), drop = FALSE]
  kappa(sweep(r, 2L, sqrt(colSums(r^2)), "/"), exact = TRUE)
}

# The predictions, limits and standard errors, as far as `value` has them, and what determines their tolerance.
build_prediction_answer <- function(value, fit) {
  predictions <- if (is.list(value)) value$fit else value
  columns <- if (is.matrix(predictions)) as.data.frame(predictions) else list(predictions)
  names(columns) <- c("predictions", "lower limits", "upper limits")[seq_along(columns)]
  is_least_squares <- is.null(fit$family) || (fit$family$family == "gaussian" && fit$family$link == "identity")
  c(lapply(c(columns, if (is.list(value)) list("standard errors" = value$se.fit)), as_numbers),
    list(is_least_squares = is_least_squares, condition = compute_condition(fit), scale = mean(abs(fit$fitted.values))))
}

# The fit of verification/models.R predicts with the values that its terms learned from the training rows.
run_predict <- function(model, arguments, new = NULL) {
  fit <- fit_as_specified(model)
  build_prediction_answer(do.call(stats::predict, c(list(fit, new), arguments)), fit)
}

predict_adapter <- list(
  prepare = function(frame) {
    names <- intersect(c("newdata", "scale", "df", "pred.var", "weights", "dispersion", "na.action"), ls(frame))
    filter_given_names(frame, names)
  },
  capture = function(frame, value, given_names, caller) {
    fit <- frame$object
    if (!is_registered_model(fit)) return(NULL)
    if (identical(frame$type, "terms")) stop('predict(type = "terms") has no equivalent in cvbridge.')
    unsupported <- setdiff(given_names, "newdata")
    if (length(unsupported)) stop("The argument '", unsupported[[1L]], "' of predict has no equivalent in cvbridge.")
    new <- if ("newdata" %in% given_names && !is.null(frame$newdata)) as.data.frame(frame$newdata, optional = TRUE)
    terms <- stats::delete.response(fit$terms)
    variables <- c(all.vars(terms), all.vars(fit$call$offset))
    interval <- if (!identical(frame$interval, "none")) frame$interval
    list(
      arguments = list(object = capture_fit(fit), newdata = if (!is.null(new)) capture_frame(new[names(new) %in% variables]),
                       type = if (identical(frame$type, "link")) "link", se_fit = if (is.list(value)) TRUE,
                       interval = interval, level = if (!is.null(interval)) frame$level),
      answer = build_prediction_answer(value, fit),
      observations = list(ignores_newdata = !is.null(new) && "$" %in% all.names(terms))
    )
  }
)

ADAPTERS <- list(lm = fit_adapter, glm = fit_adapter, glm.nb = fit_adapter, predict.lm = predict_adapter,
                 predict.glm = predict_adapter)
