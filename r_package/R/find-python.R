# Selecting the Python that `cvbridge install-r-package` recorded.

# RETICULATE_PYTHON takes precedence, and so does a Python that reticulate has already started.
use_recorded_python <- function(call) {
  record <- system.file("python-path", package = "cvbridge")
  if (!nzchar(record) || nzchar(Sys.getenv("RETICULATE_PYTHON")) || reticulate::py_available()) {
    return(invisible())
  }
  python <- readLines(record, n = 1L, warn = FALSE)
  if (!file.exists(python)) {
    message <- sprintf(
      "The Python that installed this package, %s, no longer exists. Run `cvbridge install-r-package` again.",
      python
    )
    stop(errorCondition(message, class = "cvbridge_error", call = call))
  }
  reticulate::use_python(python, required = TRUE)
}
