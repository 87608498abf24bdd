# The adapter for fits of class mvr, from the R package pls. Loaded after models/adapters.R.

# With no component, the model is the mean.
select_component_count <- function(fit, values) {
  row_count <- dim(values)[[1L]]
  has_components <- !identical(as.integer(fit$cvbridge$parameters$ncomp), 0L)
  matrix(if (has_components) values[, , fit$ncomp] else rep(fit$Ymeans, each = row_count), row_count)
}

# mvr's slopes are for the scaled predictors.
get_mvr_coefficients <- function(fit) {
  slopes <- matrix(stats::coef(fit), length(fit$Xmeans))
  if (identical(as.integer(fit$cvbridge$parameters$ncomp), 0L)) slopes[] <- 0
  rbind(fit$Ymeans - fit$Xmeans %*% slopes, slopes / if (is.null(fit$scale)) 1 else fit$scale)
}

# mvr takes contrasts only from its data, and keeps a level that a fold lacks only if the column is a factor.
prepare_mvr_data <- function(model) {
  for (name in intersect(model$factors, names(model$data))) {
    model$data[[name]] <- factor(model$data[[name]])
    contrast <- model$parameters$contrasts[[name]]
    if (!is.null(contrast)) stats::contrasts(model$data[[name]]) <- contrast
  }
  model$parameters$contrasts <- NULL
  model
}

describe_mvr <- function(fit) {
  if (isFALSE(fit$center)) refuse("The fit's argument 'center' has no match in cvbridge. Fit without it.")
  deviations <- apply(stats::model.matrix(fit), 2L, stats::sd)
  if (!is.null(fit$scale) && !isTRUE(all.equal(unname(fit$scale), unname(deviations)))) {
    refuse("The fit's argument 'scale' must be TRUE or FALSE. Scale the columns in the data instead.")
  }
  list(ncomp = fit$ncomp, scale = !is.null(fit$scale))
}

# `methods` are the algorithms of the pls package that give this model.
register_mvr_model <- function(type, r_function, methods) {
  force(r_function)
  force(methods)
  register_model(
    type, function(fit) inherits(fit, "mvr") && fit$method %in% methods, describe_mvr,
    build_call = function(parameters) list(r_function, ncomp = max(parameters$ncomp, 1L), scale = parameters$scale),
    prepare = prepare_mvr_data,
    predict = function(fit, data) select_component_count(fit, stats::predict(fit, data)),
    get_fitted = function(fit) select_component_count(fit, stats::fitted(fit)),
    get_coefficients = get_mvr_coefficients
  )
}
