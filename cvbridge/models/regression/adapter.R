# lm, glm and MASS::glm.nb. Loaded after models/adapters.R and families.R.

has_class <- function(...) {
  classes <- c(...)
  function(fit) paste(class(fit), collapse = " ") %in% classes
}

refuse_arguments <- function(fit, unsupported) {
  given <- intersect(names(fit$call), unsupported)
  if (length(given)) refuse("The fit's argument '", given[[1L]], "' has no match in cvbridge. Fit without it.")
}

describe_na_action <- function(fit) {
  action <- if (is.null(fit$call$na.action)) "na.omit" else deparse1(fit$call$na.action)
  known <- regmatches(action, regexpr("(?<=na\\.)(omit|exclude|fail)", action, perl = TRUE))
  if (!length(known)) refuse_arguments(fit, "na.action")
  list(na_action = if (known != "omit") known)
}

describe_start <- function(fit) {
  start <- eval(fit$call$start, environment(fit$terms))
  list(start = if (!is.null(start)) I(as.double(start)))
}

describe_control <- function(fit) {
  if (!identical(fit$method, "glm.fit") && !identical(fit$method, stats::glm.fit)) refuse_arguments(fit, "method")
  list(epsilon = if (fit$control$epsilon != 1e-8) fit$control$epsilon,
       maxit = if (fit$control$maxit != 25) fit$control$maxit)
}

build_control <- function(parameters) {
  c(parameters[intersect(c("epsilon", "maxit"), names(parameters))], trace = FALSE)
}

get_regression_quantities <- function(fit) {
  list(deviance = I(as.double(select_response(fit, t(stats::deviance(fit))))),
       aic = if (!inherits(fit, "mlm")) as.double(stats::AIC(fit)), theta = fit$theta)
}

register_model(
  "lm", has_class("lm", "aov lm"),
  describe_parameters = function(fit) c(refuse_arguments(fit, "tol"), describe_na_action(fit)),
  # cv.glm needs the response, which lm keeps only on request.
  build_call = function(parameters) list(quote(stats::lm), y = TRUE),
  get_quantities = get_regression_quantities
)

register_model(
  "glm", has_class("glm lm"),
  describe_parameters = function(fit) {
    c(describe_family(fit$family), describe_control(fit), describe_start(fit), describe_na_action(fit))
  },
  build_call = function(parameters) {
    arguments <- list(quote(stats::glm), family = build_family(parameters), control = build_control(parameters))
    arguments$start <- unlist(parameters$start)
    arguments
  },
  get_quantities = get_regression_quantities
)

register_model(
  "glm_nb", has_class("negbin glm lm"),
  describe_parameters = function(fit) {
    refuse_arguments(fit, c("start", "etastart", "mustart"))
    c(describe_family(fit$family)["link"], describe_control(fit), describe_na_action(fit))
  },
  build_call = function(parameters) {
    c(list(quote(MASS::glm.nb), link = as.name(parameters$link), control = build_control(parameters)),
      init.theta = parameters$init_theta)
  },
  get_quantities = get_regression_quantities,
  # glm.nb adds its theta to the call, as the start for a refit.
  build_refit_call = function(fit) fit$call
)
