# What a model's expressions refer to.

NATIVE_PACKAGES <- c("base", "stats", "splines")
# The functions of those packages that Python's interpreter has. Any other is called in R.
INTERPRETED <- scan(what = "", quiet = TRUE, text = "
  gamma digamma lgamma factorial lfactorial pnorm qnorm dnorm plogis qlogis abs sqrt exp expm1 log2 log10
  log1p floor trunc sign sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh ceiling * / ^ %% %/%
  atan2 ( I offset + - log logb round signif pmax pmin == != < <= > >= & | ! xor is.na is.finite
  is.infinite %in% ifelse c seq seq.int seq_along seq_len rev unique rep [ cbind as.numeric as.double
  as.logical as.integer as.character as.vector addNA factor ordered as.factor as.ordered droplevels levels
  nlevels relevel C contr.treatment contr.SAS contr.sum contr.helmert contr.poly interaction : cut
  findInterval matrix as.matrix drop rowSums rowMeans median var sd IQR sum prod min max range length NROW
  cumsum diff mean mad any all sort ave reorder quantile rank poly polym scale bs ns tolower toupper
  trimws nchar startsWith endsWith substr substring paste paste0 grepl as.Date unclass %*% %notin%
")
# These see only a date's number. Others use its class and time zone, so R evaluates them.
TAKE_DATES <- c("~", "as.numeric", "as.double", "as.integer", "unclass", "offset", "poly", "bs", "ns", "scale")
# These make a factor of text, so they can as well be given the factor.
MAKE_FACTORS <- c("~", "factor", "as.factor", "ordered", "as.ordered", "interaction")

is_native <- function(fun, name) {
  if (!name %in% INTERPRETED) return(FALSE)
  home <- if (is.primitive(fun)) "base" else environmentName(environment(fun))
  home %in% NATIVE_PACKAGES && identical(fun, get0(name, asNamespace(home), inherits = FALSE))
}

check_value <- function(value, name) {
  if (!typeof(value) %in% c("NULL", "logical", "integer", "double", "character") || length(dim(value)) > 2L) {
    refuse("'", name, "' is of class '", class(value)[[1L]], "'. Make it a vector, a factor or a matrix.")
  }
}

# `context` collects the columns, outside values and functions that `x` uses. The result is `x`, with a name in
# place of each part that only R can evaluate. `within` is the function of which `x` is an argument.
resolve <- function(x, context, within = "") {
  if (is.name(x)) return(resolve_name(x, context, within))
  if (!is.call(x)) {
    # Outside a UTF-8 locale, deparse() garbles text that is not ASCII.
    writable <- !is.character(x) || l10n_info()[["UTF-8"]] || !anyNA(iconv(x, "latin1", "ASCII"))
    # A negative number that was spliced in would be read back as -(2^k), not (-2)^k.
    if (within == "^" && is.numeric(x) && isTRUE(x < 0)) return(call("(", x))
    if (is.null(x) || (is.atomic(x) && length(x) == 1L && !is.object(x) && writable)) return(x)
    return(register_value(x, paste0(".value", length(context$values) + 1L), context))
  }
  head <- get_head_name(x)
  if (head %in% c("$", "[[", "[") && !uses_columns(x, context)) return(resolve_extraction(x, context, within))
  within <- if (within == "~" && head %in% c("+", "-", "*", "/", ":", "^", "(", "%in%")) "~" else head
  if (is_outside_call(x, head, context)) return(resolve_in_r(x, context))
  if (!within %in% TAKE_DATES && requires_r(x, head, context)) return(resolve_in_r(x, context))
  x[[1L]] <- resolve_function(x[[1L]], context)
  if (is_sum(x)) return(resolve_sum(x, context, within))
  for (i in seq_along(x)[-1L]) {
    if (!identical(x[[i]], quote(expr = ))) x[i] <- list(resolve(x[[i]], context, within))
  }
  x
}

# A call that only R can evaluate and that uses no column, such as time(lynx), is replaced by its value. Without a
# data frame, any vector could be a column, except a time series.
is_outside_call <- function(x, head, context) {
  if (head %in% INTERPRETED || uses_columns(x, context)) return(FALSE)
  length(context$data) > 0L || any(vapply(all.vars(x), function(name) stats::is.ts(get0(name, context$scope)), NA))
}

is_date <- function(value) inherits(value, c("Date", "POSIXt", "difftime"))

has_dates <- function(x, context) {
  if (is.name(x)) {
    name <- as.character(x)
    return(nzchar(name) && is_date(if (name %in% context$names) context$data[[name]] else get0(name, context$scope)))
  }
  if (!is.call(x)) return(is_date(x))
  head <- get_head_name(x)
  if (head %in% TAKE_DATES) return(FALSE)
  if (head == "as.Date" || any(vapply(as.list(x)[-1L], has_dates, NA, context))) return(TRUE)
  !head %in% INTERPRETED && is_date(suppressWarnings(try(eval(x, context$data, context$scope), silent = TRUE)))
}

# Dates, syntax that Python's parser lacks, or a function or formula as an argument, as in sapply(x, f).
requires_r <- function(x, head, context) {
  is_code <- function(x) {
    if (is.call(x)) return(get_head_name(x) %in% c("function", "::", "~"))
    name <- if (is.name(x)) as.character(x) else ""
    nzchar(name) && !name %in% context$names && is.function(get0(name, context$scope))
  }
  arguments <- as.list(x)[-1L]
  # In log(dist), dist is a missing column and not R's function.
  has_inline_code <- any(c("function", "::") %in% vapply(Filter(is.call, arguments), get_head_name, ""))
  takes_code <- head != "C" && (!head %in% INTERPRETED || head %in% c("ave", "reorder") || has_inline_code)
  any(vapply(arguments, has_dates, NA, context)) || (takes_code && any(vapply(arguments, is_code, NA))) ||
    (!head %in% INTERPRETED && head != make.names(head))
}

# The whole of `x` becomes a function of its columns, which first restores the class of dates.
resolve_in_r <- function(x, context) {
  name <- as_text(x)
  columns <- intersect(all.vars(x), context$names)
  if (!length(columns)) return(register_value(eval(x, context$scope), name, context))
  class_assignments <- lapply(columns[vapply(.subset(context$data, columns), is_date, NA)], function(column) {
    kept <- attributes(context$data[[column]][0L])
    bquote(attributes(.(as.name(column))) <- .(kept))
  })
  parameters <- stats::setNames(rep(list(quote(expr = )), length(columns)), columns)
  context$functions[[name]] <- as.function(c(parameters, as.call(c(quote(`{`), class_assignments, x))), context$scope)
  as.call(c(as.name(name), lapply(lapply(columns, as.name), resolve_name, context, "")))
}

is_sum <- function(x) is.call(x) && length(x) == 3L && identical(x[[1L]], quote(`+`))

# A loop, because a sum of thousands of terms nests deeper than R can recurse.
resolve_sum <- function(x, context, within) {
  addends <- list()
  while (is_sum(x)) {
    addends[length(addends) + 1L] <- list(x[[3L]])
    x <- x[[2L]]
  }
  Reduce(function(a, b) call("+", a, b), lapply(c(list(x), rev(addends)), resolve, context, within))
}

uses_columns <- function(x, context) {
  if (!is.call(x)) return(is.name(x) && as.character(x) %in% context$names)
  any(vapply(as.list(x)[if (get_head_name(x) == "$") 2L else -1L], uses_columns, NA, context))
}

resolve_name <- function(x, context, within) {
  name <- as.character(x)
  if (name %in% context$names) {
    check_value(.subset2(context$data, match(name, context$names)), name)
    context$columns <- c(context$columns, name)
    if (!within %in% MAKE_FACTORS) context$computed_on <- c(context$computed_on, name)
  } else if (exists(name, context$scope)) {
    value <- get(name, context$scope)
    if (is.function(value)) {
      # A missing column may have the name of a function, such as dist or time.
      if (within != "C") refuse("data has no column '", name, "'. Its columns are ", toString(context$names, 200L), ".")
      if (!is_native(value, name)) context$functions[[name]] <- value
    } else if (!(name %in% c("T", "F", "pi") && identical(value, baseenv()[[name]]))) {
      register_value(value, name, context)
    }
  }
  x
}

register_value <- function(value, name, context) {
  check_value(value, name)
  context$values[name] <- list(convert_column(value, computed_on = TRUE))
  as.name(name)
}

# An outside `d$x` that is a column of the data means that column. R would never split it into folds.
resolve_extraction <- function(x, context, within) {
  value <- eval(x, context$scope)
  same <- context$names[vapply(context$data, identical, NA, value)]
  if (!length(same)) return(register_value(value, as_text(x), context))
  context$unsplit <- union(context$unsplit, as_text(x))
  resolve_name(as.name(c(intersect(as.character(x[[length(x)]]), same), same)[[1L]]), context, within)
}

resolve_function <- function(x, context) {
  name <- format_name(x)
  fun <- if (is.name(x)) get0(name, context$scope, mode = "function") else eval(x, context$scope)
  if (is.null(fun) || is_native(fun, get_unqualified_name(x))) return(x)
  context$functions[[name]] <- fun
  as.name(name)
}

# A function with a makepredictcall method stores parameters of its training rows, which a call from Python would not.
check_stateless <- function(terms, context) {
  for (variable in Filter(is.call, list_variables(terms))) {
    if (any(c(format_name(variable[[1L]]), as_text(variable)) %in% names(context$functions))) {
      value <- eval(variable, context$data, context$scope)
      if (!identical(stats::makepredictcall(value, variable), variable)) {
        refuse(as_text(variable), " learns from its training rows in a way that cvbridge cannot follow. ",
               "Use poly, bs, ns or scale.")
      }
    }
  }
}
