# The R half of the worker. It is loaded beside wire.R.

configure_for_calls <- function() {
  if (!l10n_info()[["UTF-8"]]) {
    for (locale in c("C.UTF-8", "en_US.UTF-8")) {
      if (nzchar(suppressWarnings(Sys.setlocale("LC_CTYPE", locale)))) break
    }
  }
  # With no locale R sorts by code point, which would change the baseline levels of factors.
  no_locale <- Sys.getlocale("LC_COLLATE") %in% c("C", "POSIX")
  if (no_locale && !Sys.getenv("LC_COLLATE") %in% c("C", "POSIX") && capabilities("ICU")) {
    icuSetCollate(locale = "root")
  }
  # R's default would leave Rplots.pdf in the user's directory.
  options(device = function(...) grDevices::pdf(NULL))
}

# rpy2 has R start as if it were interactive, which gives these options other defaults than Rscript's.
configure_for_script <- function() {
  default_device <- Sys.getenv("R_DEFAULT_DEVICE")
  options(keep.source = FALSE, showErrorCalls = TRUE, device = if (nzchar(default_device)) default_device else grDevices::pdf)
}

call_python <- function(...) unpack(call_parent(pack(list(...))))

# Return an environment with the definitions in `files`, which are sourced once. Each file sees the earlier
# ones, and no global variable can mask a function of base or stats.
definition_cache <- new.env()
load_definitions <- function(files) {
  key <- paste(files, collapse = "\n")
  if (is.null(definition_cache[[key]])) {
    scope <- asNamespace("stats")
    for (file in files) sys.source(file, scope <- new.env(parent = scope), keep.source = FALSE)
    definition_cache[[key]] <- scope
  }
  definition_cache[[key]]
}

apply_code <- function(code, arguments) {
  scope <- list2env(list(call_python = call_python, load_definitions = load_definitions), parent = globalenv())
  fun <- eval(parse(text = code, keep.source = FALSE, encoding = "UTF-8"), scope)
  if (!is.function(fun)) stop("the code must give a function, such as function() ...")
  # Passing variables keeps the data out of the call, which R would deparse and keep in each fit.
  variables <- sprintf(".argument%d", seq_along(arguments))
  symbols <- lapply(variables, as.name)
  names(symbols) <- names(arguments)
  names(arguments) <- variables
  do.call(fun, symbols, envir = list2env(arguments, parent = globalenv()))
}

handle_request <- function(request) {
  warning_messages <- character()
  record_warning <- function(condition) {
    # From 2 up, the option turns a warning into an error.
    if (getOption("warn") < 2) {
      warning_messages[[length(warning_messages) + 1L]] <<- conditionMessage(condition)
      tryInvokeRestart("muffleWarning")
    }
  }
  evaluate_request <- function() {
    request <- unpack(request)
    value <- withCallingHandlers(apply_code(request[[1L]], request[[2L]]), warning = record_warning)
    list(pack(value), pack(NULL))
  }
  outcome <- tryCatch(evaluate_request(), error = function(e) list(pack(NULL), pack(conditionMessage(e))))
  c(outcome, list(pack(I(warning_messages))))
}
