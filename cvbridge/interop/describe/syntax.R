# Reading and writing R's expressions.

# Numbers keep R's usual 15 digits, from which coefficients are named, unless that would change one.
as_text <- function(x) {
  if (is.null(x)) return(NULL)
  write <- function(...) {
    lines <- deparse(x, 500L, backtick = TRUE, control = c("keepNA", "keepInteger", ...))
    if (length(lines) > 1L) paste(trimws(lines), collapse = " ") else lines
  }
  short <- write()
  long <- write("digits17")
  if (short == long || identical(str2lang(short), str2lang(long))) short else long
}

format_name <- function(x) if (is.name(x)) as.character(x) else as_text(x)

get_unqualified_name <- function(x) if (is.name(x)) as.character(x) else sub("^\\w+:::?", "", as_text(x))

get_head_name <- function(x) get_unqualified_name(x[[1L]])

list_variables <- function(terms) as.list(attr(terms, "variables"))[-1L]
