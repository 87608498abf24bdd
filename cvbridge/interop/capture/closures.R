# Copies of the script's functions that another R process can run later. Replaying there keeps their output,
# side effects and random draws out of the script, and works after the script's R has crashed.

# The current values of the names in `fun`, other than its parameters and base R's objects.
get_free_variables <- function(fun) {
  expressions <- Filter(is.language, c(as.list(formals(fun)), list(body(fun))))
  symbols <- setdiff(unlist(lapply(expressions, all.names)), c("", "...", names(formals(fun))))
  variables <- list()
  for (name in symbols) {
    value <- tryCatch(list(get(name, environment(fun))), error = function(e) NULL)
    if (length(value) && !identical(value, list(baseenv()[[name]]))) variables[name] <- value
  }
  variables
}

is_user_function <- function(fun) is.function(fun) && !is.primitive(fun) && !isNamespace(environment(fun))

# A copy of `fun` whose environment holds its free variables. A package's function needs no copy.
copy_closure <- function(fun, cache = new.env()) {
  if (!is_user_function(fun)) return(remove_tracing(fun))
  for (entry in cache$entries) if (identical(entry$original, fun)) return(entry$copy)
  copy <- fun
  environment(copy) <- new.env(parent = topenv(environment(fun)))
  cache$entries <- c(cache$entries, list(list(original = fun, copy = copy)))
  list2env(lapply(get_free_variables(fun), copy_closure, cache), environment(copy))
  copy
}

# audit's version of a package's function would record calls in the process that replays it.
remove_tracing <- function(value) {
  original <- if (is.function(value)) attr(value, "cvbridge_original")
  if (is.null(original)) value else original()
}

# A function body as one expression, with each assigned variable substituted into the statements after it.
inline_assignments <- function(x) {
  if (!is.call(x) || !as.character(x[[1L]])[[1L]] %in% c("{", "return") || length(x) < 2L) return(x)
  last <- inline_assignments(x[[length(x)]])
  for (statement in rev(as.list(x)[-c(1L, length(x))])) {
    is_assignment <- is.call(statement) && as.character(statement[[1L]])[[1L]] %in% c("<-", "=")
    if (!is_assignment || !is.name(statement[[2L]])) return(x)
    binding <- setNames(list(call("(", statement[[3L]])), as.character(statement[[2L]]))
    last <- do.call(substitute, list(last, binding))
  }
  last
}

# The `expression`, `parameters` and outside `values` of a function of two parameters that is one expression
# and calls only R's own functions. NULL for any other function.
describe_expression <- function(fun) {
  parameters <- names(formals(fun))
  expression <- inline_assignments(body(fun))
  if (length(parameters) != 2L || "..." %in% parameters || "{" %in% all.names(expression)) return(NULL)
  variables <- get_free_variables(`body<-`(fun, value = expression))
  is_from_stats <- vapply(names(variables), function(name) identical(variables[[name]], asNamespace("stats")[[name]]), NA)
  values <- variables[!is_from_stats]
  if (!all(vapply(values, is.atomic, NA))) return(NULL)
  list(expression = as_text(expression), parameters = parameters, values = values)
}
