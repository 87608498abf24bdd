# The R side of r_functions.py, for rsample and for modelr.

# Indices are zero-based. Training indices are left out where each set is the complement of its test set.
build_splits_answer <- function(value, row_count) {
  is_modelr <- !inherits(value, c("rset", "rsplit"))
  splits <- if (inherits(value, "rsplit")) list(value) else if (!is_modelr) value$splits
  trains <- if (is_modelr) lapply(value$train, as.integer) else lapply(splits, as.integer, data = "analysis")
  tests <- if (is_modelr) lapply(value$test, as.integer) else lapply(splits, as.integer, data = "assessment")
  is_complement <- function(train, test) identical(train, setdiff(seq_len(row_count), test))
  flatten <- function(sets) I(unlist(sets, use.names = FALSE) - 1L)
  list(test_sizes = I(unname(lengths(tests))), tests = flatten(tests), first_train = flatten(trains[1L]),
       trains = if (!all(mapply(is_complement, trains, tests))) flatten(trains))
}

# `columns` are the arguments that select a column, and `values` the others.
create_adapter <- function(values = character(), columns = character()) list(
  prepare = function(frame) {
    data <- frame$data
    select_column <- function(name) {
      selection <- eval(bquote(rlang::enquo(.(as.name(name)))), frame)
      # An invalid selection is left for rsample itself to report.
      selected <- tryCatch(evaluate_silently(tidyselect::vars_select(names(data), !!selection)), error = function(e) NULL)
      if (length(selected)) unname(selected)
    }
    list(data = data, columns = sapply(columns, select_column, simplify = FALSE), values = mget(values, frame))
  },
  capture = function(frame, value, prepared, caller) {
    data <- as.data.frame(prepared$data, optional = TRUE)[unique(unlist(prepared$columns))]
    if (!length(data)) data <- data.frame(row = seq_len(nrow(prepared$data)))
    if (!is.null(prepared$values$balance)) prepared$values$balance <- prepared$values$balance[[1L]]
    list(arguments = c(list(data = capture_frame(data)), prepared$columns, prepared$values),
         answer = if (!is.null(value)) build_splits_answer(value, nrow(data)))
  }
)

ADAPTERS <- list(
  vfold_cv = create_adapter(c("v", "repeats", "breaks", "pool"), "strata"),
  group_vfold_cv = create_adapter(c("v", "repeats", "balance", "pool"), c("group", "strata")),
  loo_cv = create_adapter(),
  mc_cv = create_adapter(c("prop", "times", "breaks", "pool"), "strata"),
  bootstraps = create_adapter(c("times", "breaks", "pool", "apparent"), "strata"),
  initial_split = create_adapter(c("prop", "breaks", "pool"), "strata"),
  crossv_kfold = create_adapter("k"),
  crossv_mc = create_adapter(c("n", "test"))
)

run_splitter <- function(package, splitter, data, values) {
  tryCatch(build_splits_answer(do.call(getExportedValue(package, splitter), c(list(data), values)), nrow(data)),
           error = function(e) list(error = conditionMessage(e)))
}
