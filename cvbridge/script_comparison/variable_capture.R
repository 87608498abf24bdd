# Saving the global variables of a script, so that a crash or a timeout loses none that is finished. Loaded after
# the other files that r_script.py lists.

is_data <- function(value) !is.function(value) && !is.environment(value) && !is.language(value)

# A fitted model is represented by its coefficients, caret's train by its results, and any
# other object by its numeric fields.
describe_variable <- function(value) {
  if (inherits(value, "lm")) return(list(kind = "model", value = coef(value)))
  if (inherits(value, "mvr")) {
    coefficients <- get_mvr_coefficients(value)
    dimnames(coefficients) <- list(c("(Intercept)", rownames(value$coefficients)), colnames(value$coefficients))
    return(list(kind = "model", value = drop(coefficients)))
  }
  if (inherits(value, "glmnet")) {
    # A multinomial fit has a matrix of coefficients for each class.
    path <- rapply(value[c("a0", "beta")], function(x) unname(if (isS4(x)) as.matrix(x) else x), how = "replace")
    return(list(kind = "object", value = utils::modifyList(Filter(is.numeric, unclass(value)), Filter(length, path))))
  }
  if (inherits(value, "bootci")) {
    # An interval's row starts with its level and its order statistics, and ends with its limits.
    is_interval <- vapply(value, is.matrix, NA)
    value[is_interval] <- lapply(value[is_interval], function(rows) unname(rows[, ncol(rows) - 1:0]))
  }
  if (inherits(value, "train")) return(list(kind = "object", value = value["results"]))
  if (inherits(value, "Matrix")) value <- as.matrix(value)
  if (is.list(value) && !is.data.frame(value) && (is.object(value) || is.language(value[["call"]]))) {
    return(list(kind = "object", value = Filter(is.numeric, unclass(value))))
  }
  list(kind = "data", value = value)
}

start_capture <- function(directory, document) {
  pid <- Sys.getpid()
  saved_values <- list()
  save_variables <- function(...) {
    # A forked child also runs the finalizer.
    if (Sys.getpid() != pid) return(TRUE)
    for (name in union(ls(globalenv()), names(saved_values))) {
      # A removed variable becomes a symbol, which is not data.
      value <- get0(name, globalenv(), inherits = FALSE, ifnotfound = quote(removed))
      if (name %in% names(saved_values) && identical(saved_values[[name]], value)) next
      saved_values[name] <<- list(value)
      path <- file.path(directory, sprintf("variable-%06d", match(name, names(saved_values))))
      unlink(path)
      if (is_data(value)) {
        temporary_path <- file.path(directory, "incomplete")
        saveRDS(c(name = name, describe_variable(value)), temporary_path, compress = FALSE)
        file.rename(temporary_path, path)
      }
    }
    TRUE
  }
  addTaskCallback(save_variables)
  if (!is.null(document)) register_document(document, directory, save_variables)
  reg.finalizer(globalenv(), save_variables, onexit = TRUE)
  invisible()
}

find_loop_variables <- function(path, is_document) {
  tokens <- parse_script(path, is_document)$nodes
  tokens <- tokens[tokens$terminal & tokens$token != "COMMENT", ]
  I(as.character(tokens$text[which(tokens$token == "FOR") + 2L]))
}
