# A fit's data.

# The fit's own data, which is `d` for `d$y ~ d$x`. For loose variables, a frame with their rows and no columns.
get_fit_data <- function(fit, scope) {
  data <- if (is.null(fit[["data"]])) eval(fit$call$data, scope) else fit[["data"]]
  if (is.list(data)) return(data)
  response <- fit$terms[[2L]]
  owner <- if (is.call(response) && get_head_name(response) %in% c("$", "[[", "[")) eval(response[[2L]], scope)
  if (is.data.frame(owner)) owner else data.frame(row.names = seq_len(NROW(eval(response, scope))))
}

as_frame <- function(data) {
  if (is.data.frame(data)) return(data)
  if (!is.list(data) && !is.matrix(data)) {
    refuse("data must be a data frame, not an object of class '", class(data)[[1L]], "'.")
  }
  as.data.frame(data, optional = TRUE)
}

# Text becomes a factor here where it can, so that its levels are in the order of R's own locale.
convert_column <- function(column, computed_on) {
  if (is.character(column) && is.null(dim(column)) && !computed_on) return(factor(column))
  if (!is.null(attr(column, "contrasts"))) attr(column, "contrasts") <- NULL
  column
}

select_used_columns <- function(context) {
  used <- context$names %in% context$columns & !duplicated(context$names)
  columns <- Map(convert_column, .subset(context$data, used), context$names[used] %in% context$computed_on)
  names(columns) <- context$names[used]
  if (!length(context$data)) {
    is_row_vector <- vapply(context$values, NROW, 0) == nrow(context$data)
    columns <- context$values[is_row_vector]
    context$values <- context$values[!is_row_vector]
  }
  structure(columns, names = as.character(names(columns)), row.names = .row_names_info(context$data, 0L),
            class = "data.frame")
}
