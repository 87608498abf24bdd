# A fit's contrasts.

CONTRASTS <- c("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")

# The name of a standard contrast, or else its matrix.
describe_contrast <- function(contrast, variable) {
  is_equal_to <- function(name) {
    if (is.character(contrast)) return(contrast == name)
    standard <- getExportedValue("stats", name)(nrow(contrast))
    identical(colnames(standard), colnames(contrast)) &&
      isTRUE(all.equal(unname(standard), unname(contrast), tolerance = 1e-14))
  }
  name <- Find(is_equal_to, CONTRASTS)
  if (!is.null(name)) return(name)
  if (!is.matrix(contrast)) {
    refuse("The contrasts of '", variable, "' are not among ", toString(CONTRASTS), ". Give them as a matrix.")
  }
  contrast
}

# The contrasts that are not R's defaults, by variable.
describe_contrasts <- function(fit, terms, data) {
  used <- fit$contrasts
  if (is.null(fit)) {
    has_contrasts <- vapply(data, function(column) !is.null(attr(column, "contrasts")), NA)
    if (!any(has_contrasts) && all(getOption("contrasts") == c("contr.treatment", "contr.poly"))) return(NULL)
    frame <- stats::model.frame(terms, data, drop.unused.levels = TRUE)
    terms <- attr(frame, "terms")
    used <- attr(stats::model.matrix(terms, frame), "contrasts")
  }
  if (!length(used)) return(NULL)
  # C() says in the formula which contrasts to use.
  used <- used[!grepl("^(stats::)?C\\(", names(used))]
  ordered <- attr(terms, "dataClasses")[names(used)] %in% "ordered"
  used <- Map(describe_contrast, used, names(used))
  used[!as.logical(Map(identical, used, ifelse(ordered, "contr.poly", "contr.treatment")))]
}
