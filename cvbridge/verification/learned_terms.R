# Making R's predictions reuse what a formula learned from the training rows.
#
# R remembers only an outermost poly, bs, ns or scale. It computes mean(x) in I(x - mean(x)) again from the rows
# being predicted. These functions rewrite a fit's "predvars" with the training rows' values, using R alone.

SUMMARY_FUNCTIONS <- c("mean", "median", "sd", "var", "mad", "IQR", "quantile", "min", "max", "range", "sum", "prod",
                       "length", "NROW", "any", "all", "levels", "nlevels", "unique", "sort")
FACTOR_CODE_FUNCTIONS <- c("as.numeric", "as.double", "as.integer", "unclass", "ifelse", "cbind", "[")
TABLE_FUNCTIONS <- c("%in%", "%notin%", "%*%", "findInterval")

# A call like `call`, such as glm(formula, data = data), whose fit predicts with the learned values. The fit's own
# call is of the same kind, so cv.glm refits it correctly.
wrap_fit_call <- function(call) {
  original <- call
  call[[1L]] <- function(...) {
    wrapped <- sys.call()
    plain <- wrapped
    plain[[1L]] <- original[[1L]]
    plain$offset <- original$offset
    data <- eval(wrapped$data, parent.frame())
    fit <- eval(plain, parent.frame())
    fit$call[[1L]] <- wrapped[[1L]]
    fix_learned_terms(fit, data)
  }
  call
}

# `data` has the rows that `fit` was given.
fix_learned_terms <- function(fit, data) {
  scope <- environment(fit$terms)
  for (index in seq_along(attr(fit$terms, "variables"))[-1L]) {
    fixed <- fix_expression(attr(fit$terms, "variables")[[index]], data, scope)
    attr(fit$terms, "predvars")[[index]] <- fixed
    # predict.lm evaluates an offset from "variables".
    if ((index - 1L) %in% attr(fit$terms, "offset")) attr(fit$terms, "variables")[[index]] <- fixed
  }
  if (!is.null(fit$call$offset)) fit$call$offset <- fix_expression(fit$call$offset, data, scope)
  fit
}

fix_expression <- function(expression, data, scope) {
  has_columns <- function(part) any(all.vars(part) %in% names(data))
  if (!is.call(expression) || !has_columns(expression)) return(expression)
  evaluate <- function(part) eval(part, data, scope)
  name <- sub("^(base|stats|splines):::?", "", deparse(expression[[1L]], backtick = FALSE)[[1L]])
  original <- expression
  value <- evaluate(expression)
  if (name %in% SUMMARY_FUNCTIONS || NROW(value) != nrow(data)) return(value)
  for (index in seq_along(expression)[-1L]) {
    if (!has_columns(expression[[index]])) next
    argument <- fix_expression(expression[[index]], data, scope)
    if (name %in% TABLE_FUNCTIONS && index == 3L) argument <- evaluate(argument)
    if (name %in% FACTOR_CODE_FUNCTIONS && is.factor(evaluate(argument))) {
      argument <- bquote(factor(as.character(.(argument)), .(levels(evaluate(argument)))))
    }
    expression[index] <- list(argument)
  }
  if (name == "cut") return(fix_cut(expression, evaluate, has_columns(match.call(cut.default, original)$breaks)))
  fix_call <- CALL_FIXERS[[name]]
  is_user_function <- exists(name, scope, inherits = FALSE) && !name %in% c("bs", "ns")
  if (is.null(fix_call) || is_user_function) expression else fix_call(expression, value, evaluate)
}

# A call of `transform`, which holds the learned values, on the given argument expressions.
make_transform_call <- function(transform, ...) as.call(list(transform, ...))

fix_polynomial <- function(call, value, evaluate) {
  coefs <- attr(value, "coefs")
  if (is.null(coefs)) return(call)
  first <- evaluate(call[[2L]])
  if (is.matrix(first) && ncol(first) == 1L) {
    call[[2L]] <- call("c", call[[2L]])
    coefs <- attr(evaluate(call), "coefs")
  }
  call$coefs <- coefs
  call
}

fix_spline <- function(call, value, evaluate) {
  make_transform_call(function(x) predict(value, x), match.call(function(x, ...) NULL, call)$x)
}

fix_scale <- function(call, value, evaluate) {
  get_parameter <- function(name) if (is.null(attr(value, name))) FALSE else attr(value, name)
  call("scale", match.call(scale, call)$x, get_parameter("scaled:center"), get_parameter("scaled:scale"))
}

fix_rank <- function(call, value, evaluate) {
  training <- evaluate(call[[2L]])
  get_rank <- function(new) sum(training < new) + (sum(training == new) + 1) / 2
  make_transform_call(function(x) vapply(x, get_rank, 0), call[[2L]])
}

fix_ave <- function(call, value, evaluate) {
  label_groups <- function(x, ...) if (...length()) as.character(interaction(...)) else rep("", length(x))
  arguments <- as.list(call)[-1L]
  labels <- do.call(label_groups, lapply(arguments, evaluate))
  as.call(c(function(x, ...) {
    new <- label_groups(x, ...)
    ifelse(is.na(new), x, value[match(new, labels)])
  }, arguments))
}

fix_reorder <- function(call, value, evaluate) {
  bquote(factor(as.character(.(call[[2L]])), .(levels(value)), ordered = .(is.ordered(value))))
}

fix_factor <- function(call, value, evaluate) {
  matched <- match.call(factor, call)
  if (is.null(matched$labels) || !is.null(matched$levels)) return(call)
  unlabelled <- matched
  unlabelled$labels <- NULL
  matched$levels <- levels(evaluate(unlabelled))
  matched
}

# The end intervals of learned breaks also take the new values beyond the training rows' range.
fix_cut <- function(call, evaluate, has_learned_breaks) {
  call <- match.call(cut.default, call)
  training <- evaluate(call$x)
  breaks <- evaluate(call$breaks)
  limits <- range(training, finite = TRUE)
  if (length(breaks) == 1L) {
    breaks <- seq.int(limits[[1L]], limits[[2L]], length.out = floor(breaks) + 1L)
    breaks[c(1L, length(breaks))] <- limits + c(-1, 1) * diff(limits) / 1000
    call$breaks <- breaks
  } else {
    limits <- ifelse(has_learned_breaks & range(breaks) == limits, limits, c(-Inf, Inf))
  }
  call$x <- bquote(pmin(pmax(.(call$x), .(limits[[1L]])), .(limits[[2L]])))
  call
}

CALL_FIXERS <- list(poly = fix_polynomial, polym = fix_polynomial, bs = fix_spline, ns = fix_spline, scale = fix_scale,
                    rank = fix_rank, ave = fix_ave, reorder = fix_reorder, factor = fix_factor, ordered = fix_factor)
