# Outside values that have changed since the fit, as `i` has when fits of poly(x, i) are validated after
# their loop. Each maps to the whole number that gives the fit's own column again, or to NULL if none does.
find_changed_values <- function(fit, context) {
  changed <- list()
  if (is.null(fit$model) || !length(context$values)) return(changed)
  has_own_data <- is.data.frame(fit[["data"]])
  data <- if (has_own_data) fit[["data"]] else context$data
  rows <- if (nrow(fit$model) != nrow(data)) match(attr(fit$model, "row.names"), attr(data, "row.names"))
  if (anyNA(rows) || (is.null(rows) && !is.null(fit$call$subset))) return(changed)
  variables <- list_variables(fit$terms)
  expressions <- c(variables, list(fit$call$weights, fit$call$offset))
  columns <- c(as.list(fit$model)[seq_along(variables)], as.list(fit$model)[c("(weights)", "(offset)")])
  for (j in seq_along(expressions)) {
    outside <- setdiff(all.vars(expressions[[j]]), context$names)
    outside <- Filter(function(name) is.atomic(get0(name, context$scope)) && exists(name, context$scope), outside)
    outside <- setdiff(outside, c("T", "F", "pi"))
    if (!length(outside)) next
    compute <- function(trial) {
      scope <- list2env(trial, parent = context$scope)
      value <- tryCatch(suppressWarnings(eval(expressions[[j]], data, scope)), error = function(e) NULL)
      if (is.null(rows)) value else if (is.matrix(value)) value[rows, , drop = FALSE] else value[rows]
    }
    matches_fit <- function(value) identical(as.vector(value), as.vector(columns[[j]]))
    now <- compute(list())
    if (matches_fit(now)) next
    recovered <- NULL
    for (name in intersect(outside, names(which(lengths(context$values) == 1L)))) {
      trial <- function(k) stats::setNames(list(k), name)
      k <- Find(function(k) matches_fit(compute(trial(k))), unique(as.double(c(NCOL(columns[[j]]), 0:30))))
      if (!is.null(k)) recovered <- trial(k)
    }
    # Without the fit's own data, other values may only mean other rows.
    if (is.null(recovered) && (has_own_data || NCOL(now) != NCOL(columns[[j]]))) changed[outside] <- list(NULL)
    changed[names(recovered)] <- recovered
  }
  changed
}
