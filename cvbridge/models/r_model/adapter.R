# Fits and predictions for `r_model`. `request` is RCall.to_request() of r_call.py.

# Formulas may use ns and bs without a prefix, as they may in cvbridge's own models.
suppressMessages(library(splines))

TERM_FUNCTIONS <- c("~", "+", "-", "*", "/", ":", "^", "(", "|", "||", "%in%", "s", "te", "ti", "t2")

parse_code <- function(text) parse(text = text, keep.source = FALSE, encoding = "UTF-8")

# The variables inside calls such as as.numeric(x), whose value would change if x became a factor.
list_transformed_variables <- function(node) {
  if (!is.call(node)) return(character())
  if (!deparse1(node[[1L]]) %in% TERM_FUNCTIONS) return(all.vars(node))
  unlist(lapply(as.list(node)[-1L], list_transformed_variables))
}

# Formulas among the `arguments`, such as lme's random = ~ 1 | g, name columns too.
describe_formula <- function(text, packages, arguments) {
  formula <- str2lang(text)
  if (!is.call(formula) || !identical(formula[[1L]], as.name("~")) || length(formula) != 3L) {
    stop("it must have the form response ~ terms")
  }
  others <- unlist(lapply(Filter(is.language, arguments), all.vars))
  list(
    response = deparse1(formula[[2L]], backtick = TRUE), variables = I(union(all.vars(formula), others)),
    predictors = I(union(all.vars(formula[[3L]]), others)),
    transformed = I(as.character(list_transformed_variables(formula))),
    missing_packages = I(as.character(Filter(function(name) !nzchar(system.file(package = name)), packages)))
  )
}

# Known levels keep their codes, which some predict methods rely on.
convert_text_to_factors <- function(data, names, known_levels = list()) {
  for (name in intersect(names, names(data))) {
    if (is.character(data[[name]])) {
      data[[name]] <- factor(data[[name]], union(known_levels[[name]], sort(unique(data[[name]]))))
    }
  }
  data
}

fit_model <- function(request, data, weights) {
  fitter <- eval(parse_code(request$fitter), new.env(parent = globalenv()))
  if (!is.function(fitter)) stop("function must give an R function, not a ", class(fitter)[[1L]])
  # The formula and `family` see the fitter's package, as they would after library().
  scope <- list2env(request$env, parent = topenv(environment(fitter)))
  arguments <- request$arguments
  if (is.character(arguments[["family"]]) && grepl("(", arguments[["family"]], fixed = TRUE)) {
    arguments[["family"]] <- eval(parse_code(arguments[["family"]]), scope)
  }
  list2env(list(.fitter = fitter, .data = data, .weights = weights), scope)
  if (!is.null(weights)) arguments$weights <- quote(.weights)
  formula <- eval(str2lang(request$formula), scope)
  set.seed(request$seed)
  eval(as.call(c(quote(.fitter), formula, data = quote(.data), arguments)), scope)
}

get_family <- function(fit) {
  family <- tryCatch(stats::family(fit), error = function(e) if (is.list(fit)) fit[["family"]])
  if (inherits(family, "family")) family
}

is_classifier <- function(fit) {
  inherits(fit, c("lda", "qda", "multinom")) || (inherits(fit, "rpart") && fit$method == "class")
}

predict_by_class <- function(fit, data, has_classes) {
  if (inherits(fit, c("merMod", "glmmTMB"))) return(predict(fit, data, type = "response", allow.new.levels = TRUE))
  if (!is.null(get_family(fit))) return(predict(fit, newdata = data, type = "response"))
  if (inherits(fit, c("lda", "qda"))) return(predict(fit, data)$posterior)
  if (has_classes || is_classifier(fit)) return(predict(fit, data, type = "prob"))
  # Methods with no link function may reject `type`.
  tryCatch(predict(fit, data, type = "response"), error = function(e) predict(fit, data))
}

predict_response <- function(request, fit, data) {
  for (package in request$packages) loadNamespace(package)
  if (is.null(request$predictor)) {
    values <- predict_by_class(fit, data, request$has_classes)
    if ((request$has_classes || is_classifier(fit)) && NCOL(values) == 2L) values <- values[, 2L]
  } else {
    values <- eval(parse_code(request$predictor), new.env(parent = globalenv()))(fit, data)
  }
  if (!is.numeric(values) || length(values) != nrow(data)) {
    stop(
      "predict returned a ", class(values)[[1L]], " of length ", length(values), " for ", nrow(data), " rows. ",
      "It must return one number for each row, which for two classes is the second one's probability. ",
      "Pass predict=\"function(fit, newdata) ...\"."
    )
  }
  I(as.numeric(values))
}

get_coefficients <- function(fit) {
  values <- tryCatch(if (inherits(fit, c("merMod", "lme"))) nlme::fixef(fit) else coef(fit), error = function(e) NULL)
  if (is.numeric(values) && !is.null(names(values))) values else numeric()
}

count_parameters <- function(fit) {
  if (inherits(fit, "rpart")) return(sum(fit$frame$var == "<leaf>"))
  if (inherits(fit, "loess")) return(fit$enp)
  count <- tryCatch(attr(suppressWarnings(logLik(fit)), "df"), error = function(e) NULL)
  if (length(count) == 1L && is.finite(count)) count else length(get_coefficients(fit))
}

fit_all_rows <- function(request, data, weights) {
  data <- convert_text_to_factors(data, request$factors)
  fit <- fit_model(request, data, weights)
  fitted <- predict_response(request, fit, data)
  family <- get_family(fit)
  coefficients <- get_coefficients(fit)
  list(
    fit = serialize(fit, NULL), levels = serialize(lapply(data, levels), NULL), fitted = fitted,
    family = if (is.null(family) && is_classifier(fit)) "binomial" else family$family,
    coefficients = I(as.numeric(coefficients)), coefficient_names = I(as.character(names(coefficients))),
    parameter_count = count_parameters(fit)
  )
}

# Like boot::cv.glm, predict the test rows and all the rows in separate calls.
predict_fold <- function(request, data, weights, train, test, predict_all_rows) {
  data <- convert_text_to_factors(data, request$factors)
  fit <- fit_model(request, data[train, , drop = FALSE], weights[train])
  list(
    test = predict_response(request, fit, data[test, , drop = FALSE]),
    all_rows = if (predict_all_rows) predict_response(request, fit, data)
  )
}

predict_new_rows <- function(request, data, fit, levels) {
  predict_response(request, fit, convert_text_to_factors(data, request$factors, levels))
}

format_summary <- function(request, fit) {
  for (package in request$packages) loadNamespace(package)
  paste(utils::capture.output(print(summary(fit))), collapse = "\n")
}
