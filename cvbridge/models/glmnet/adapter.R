# glmnet::glmnet behind a formula. Loaded after models/adapters.R.

# Python's parameters as the arguments of glmnet::glmnet.
build_glmnet_arguments <- function(parameters, column_names) {
  own <- c("s", "foldid", "type_measure", "grouped", "matrix", "run", "weights", "offset", "subset", "contrasts", "collation")
  arguments <- parameters[setdiff(names(parameters), own)]
  names(arguments) <- sub("\\.$", "", chartr("_", ".", names(arguments)))
  excluded <- arguments$exclude
  if (!is.null(excluded)) arguments$exclude <- if (is.character(excluded)) match(excluded, column_names) else excluded + 1
  # glmnet 5.0 moved these into `control`.
  moved <- intersect(c("thresh", "maxit", "dfmax", "pmax"), names(arguments))
  if (length(moved) && "control" %in% names(formals(glmnet::glmnet))) {
    arguments <- c(arguments[setdiff(names(arguments), moved)], list(control = arguments[moved]))
  }
  arguments
}

# The x, weights and offset of a model frame. If Python was given a matrix, the frame's one predictor is the
# zero-based row index into that matrix.
get_glmnet_rows <- function(terms, frame, contrasts, given) {
  design <- stats::model.matrix(terms, frame, contrasts)
  if (is.null(given)) {
    x <- design[, attr(design, "assign") > 0L, drop = FALSE]
    return(list(x = x, weights = stats::model.weights(frame), offset = stats::model.offset(frame)))
  }
  rows <- design[, 2L] + 1
  x <- given$x
  if (is.list(x)) x <- Matrix::sparseMatrix(x$i, x$j, x = x$values, dims = x$shape, index1 = FALSE)
  offset <- if (!is.null(given$offset)) drop(given$offset[rows, , drop = FALSE])
  list(x = x[rows, , drop = FALSE], weights = given$weights[rows], offset = offset, names = given$names)
}

# With `parameters$foldid`, the fit is tuned by cv.glmnet, and each row keeps the fold of its row name.
# `parameters$run` is a function to call instead of glmnet::glmnet.
fit_glmnet_formula <- function(formula, data, weights, offset, subset, contrasts = NULL, parameters = list()) {
  call <- match.call()
  frame_call <- call[c(1L, match(c("formula", "data", "weights", "offset", "subset"), names(call), 0L))]
  frame_call[[1L]] <- quote(stats::model.frame)
  frame <- eval(frame_call, parent.frame())
  terms <- attr(frame, "terms")
  rows <- get_glmnet_rows(terms, frame, contrasts, parameters$matrix)
  y <- stats::model.response(frame)
  if (is.factor(y)) y <- droplevels(y)
  arguments <- c(list(x = rows$x, y = y, weights = rows$weights, offset = rows$offset),
                 build_glmnet_arguments(parameters, c(rows$names, colnames(rows$x))))
  fit <- list(call = call, terms = terms, model = frame, contrasts = contrasts, parameters = parameters, s = parameters[["s"]],
              rows = rows, xlevels = stats::.getXlevels(terms, frame))
  run <- if (is.null(parameters$run)) glmnet::glmnet else parameters$run
  if (!is.null(parameters$foldid)) {
    labels <- parameters$foldid[floor(as.numeric(rownames(frame)))]
    run <- function(...) glmnet::cv.glmnet(..., foldid = match(labels, sort(unique(labels))),
                                           type.measure = parameters$type_measure, grouped = parameters$grouped)
  }
  # The arguments go by name, because glmnet deparses its call.
  quoted <- sapply(names(arguments), as.name, simplify = FALSE)
  fit$value <- suppressWarnings(do.call(run, quoted, envir = list2env(arguments)))
  fit$path <- if (inherits(fit$value, "cv.glmnet")) fit$value$glmnet.fit else fit$value
  if (isTRUE(parameters$family %in% c("binomial", "poisson"))) fit$family <- get(parameters$family, asNamespace("stats"))()
  if (is.character(fit[["s"]])) fit$s <- fit$value[[fit[["s"]]]]
  structure(fit, class = "cvbridge_glmnet")
}

# As the Python fit predicts at one lambda: a mean, the second class's probability, or else a class code.
predict_glmnet_rows <- function(fit, rows) {
  s <- if (is.null(fit[["s"]])) min(fit$path$lambda) else fit[["s"]]
  means <- matrix(stats::predict(fit$path, rows$x, s = s, newoffset = rows$offset, type = "response"), nrow(rows$x))
  if (ncol(means) > 2L) max.col(means, "first") - 1 else means[, ncol(means)]
}

predict_glmnet_formula <- function(fit, data) {
  terms <- stats::delete.response(fit$terms)
  frame <- eval(as.call(list(quote(stats::model.frame), terms, quote(data), offset = fit$call$offset, xlev = fit$xlevels)))
  predict_glmnet_rows(fit, get_glmnet_rows(terms, frame, fit$contrasts, fit$parameters$matrix))
}

get_glmnet_response <- function(fit, y) {
  if (is.null(fit$path$classnames) && NCOL(y) == 1L) return(y + 0)
  if (NCOL(y) == 2L) y[, 2L] / ifelse(rowSums(y) == 0, 1, rowSums(y)) else match(as.character(y), fit$path$classnames) - 1
}

# `beta` has the rows `columns`, which are those that are ever nonzero.
describe_glmnet_path <- function(path) {
  betas <- if (is.list(path$beta)) path$beta else list(path$beta)
  columns <- which(Reduce(`|`, lapply(betas, function(beta) Matrix::rowSums(beta != 0) > 0)))
  values <- unlist(lapply(betas, function(beta) as.matrix(beta[columns, , drop = FALSE])))
  list(lambda = I(as.double(path$lambda)), npasses = path$npasses, columns = I(as.double(columns)), beta = I(as.double(values)),
       a0 = I(as.double(path$a0)), dev_ratio = I(as.double(path$dev.ratio)), nulldev = path$nulldev)
}

# The x or newx of a call in R, as compat/glmnet/r_arguments.py reads it.
pack_glmnet_matrix <- function(x, keeps_names = TRUE) {
  if (inherits(x, "sparseMatrix")) {
    cells <- methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "TsparseMatrix")
    return(list(i = I(cells@i), j = I(cells@j), values = I(cells@x), shape = dim(x)))
  }
  x <- if (is.null(dim(x))) matrix(x, 1L) else as.matrix(x)
  names <- colnames(x)
  has_names <- keeps_names && !is.null(names) && !anyDuplicated(names) && !anyNA(names) && all(nzchar(names))
  matrix(as.double(x), nrow(x), dimnames = if (has_names) list(NULL, names))
}

# The named `arguments` of glmnet or cv.glmnet as plain values.
pack_glmnet_arguments <- function(arguments) {
  if (!all(nzchar(names(arguments)))) stop("Name every argument that cv.glmnet passes on to glmnet.", call. = FALSE)
  pack <- function(value, name) {
    if (is.function(value) || inherits(value, c("family", "Surv"))) {
      stop("The argument '", name, "' of class '", class(value)[[1L]], "' is not supported by glmnet in cvbridge.", call. = FALSE)
    }
    if (name == "x" || NCOL(value) > 1L) return(pack_glmnet_matrix(value))
    if (name == "y" && is.character(value)) value <- factor(value)
    if (is.list(value)) value else if (is.factor(value)) unname(value) else as.vector(value)
  }
  Map(pack, arguments, names(arguments))
}

# A level that a fold lacks keeps its column only if the variable is a factor already.
prepare_glmnet_data <- function(model) {
  rows <- if (is.null(model$subset)) seq_len(nrow(model$data)) else model$subset
  rows <- rows[stats::complete.cases(model$data)[rows]]
  for (name in intersect(model$factors, names(model$data))) {
    column <- model$data[[name]]
    used <- factor(column, levels(factor(column[rows])))
    if (!identical(levels(used), levels(column)) && !is.logical(column)) model$data[[name]] <- used
  }
  model
}

register_model(
  "glmnet", function(fit) inherits(fit, "cvbridge_glmnet"), function(fit) fit$parameters,
  build_call = function(parameters) list(fit_glmnet_formula, parameters = parameters),
  prepare = prepare_glmnet_data,
  predict = predict_glmnet_formula,
  get_fitted = function(fit) predict_glmnet_rows(fit, fit$rows),
  get_coefficients = function(fit) numeric(),
  get_response = get_glmnet_response,
  get_quantities = function(fit) list(path = describe_glmnet_path(fit$path))
)
