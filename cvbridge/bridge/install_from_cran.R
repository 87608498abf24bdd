# Usage: install_from_cran.R PACKAGE LIBRARY
# Install PACKAGE from CRAN into LIBRARY, unless R can already load it. On failure, the last line of standard
# output is the cause.
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[[1L]]
library_path <- arguments[[2L]]
.libPaths(c(library_path, .libPaths()))

if (!requireNamespace(package, quietly = TRUE)) {
  if ("@CRAN@" %in% getOption("repos")) chooseCRANmirror(ind = 1, local.only = TRUE)
  # An interrupted installation leaves this lock directory behind.
  unlink(file.path(library_path, paste0("00LOCK-", package)), recursive = TRUE)
  # install.packages reports a failure as a warning, and the first warning names the cause.
  causes <- character()
  record_cause <- function(condition) causes <<- c(causes, conditionMessage(condition))
  tryCatch(
    withCallingHandlers(install.packages(package, lib = library_path), warning = record_cause),
    error = record_cause
  )
  if (!requireNamespace(package, quietly = TRUE)) {
    cat("\n", gsub("\\s+", " ", c(causes, "R cannot load it")[[1L]]), "\n", sep = "")
    quit(status = 1)
  }
}
