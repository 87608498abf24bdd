# Running an R Markdown or Quarto document through knitr.

# The script of documents.py then knits `path`, with its output in `directory`. It calls `before_chunk()` before each
# of the document's own chunks.
register_document <- function(path, directory, before_chunk) {
  options(cvbridge.knit = function() knit_document(path, directory, before_chunk))
}

knit_document <- function(path, directory, before_chunk) {
  if (!requireNamespace("knitr", quietly = TRUE)) {
    stop('R needs the package knitr to run this document. In R, run install.packages("knitr").', call. = FALSE)
  }
  parameters <- knitr::knit_params(readLines(path, warn = FALSE, encoding = "UTF-8"))
  if (length(parameters)) assign("params", lapply(parameters, `[[`, "value"), globalenv())
  # As in rmarkdown and Quarto, an error ends the document unless its chunk has error = TRUE.
  knitr::opts_chunk$set(error = FALSE)
  # Without Pandoc, packages that write tables or widgets still ask for the target format.
  knitr::opts_knit$set(rmarkdown.pandoc.to = "html")
  # Every chunk has a label, so this hook runs for each. A cached chunk would make no call.
  knitr::opts_hooks$set(label = function(options) {
    if (!isTRUE(knitr::opts_knit$get("child"))) before_chunk()
    options$cache <- FALSE
    options$fig.path <- options$cache.path <- file.path(directory, "knitr", "")
    options
  })
  knitr::knit(path, file.path(directory, "document.md"), quiet = TRUE, envir = globalenv())
  invisible()
}
