# Capturing the calls of a running script. Each is written to a file of its own, so that it outlives R and so that
# calls in child processes are captured too. records.R reads the files. Loaded after interop/capture/ and
# documents.R.

state <- new.env()

# `settings` has the `directory` for the records, the source `files` of this environment, and the `targets`: each
# a package and a name, with either an adapter's path or the condition under which the call is unchecked.
start_tracing <- function(settings, is_worker = FALSE) {
  state$directory <- settings$directory
  state$call_count <- 0L
  state$adapters <- list()
  if (is_worker) {
    state$statement <- NA_integer_
    file.create(file.path(state$directory, paste0("worker-", Sys.getpid())))
  } else {
    count_statements()
    trace_child_processes(settings)
  }
  for (targets in split(settings$targets, vapply(settings$targets, `[[`, "", "package"))) trace_on_load(targets)
}

count_statements <- function() {
  state$statement <- 1L
  addTaskCallback(function(...) {
    state$statement <- state$statement + 1L
    TRUE
  })
  reg.finalizer(state, function(...) save_record(state$statement, "last-statement"), onexit = TRUE)
}

# In a document, each chunk counts as one statement.
count_chunks <- function(document) {
  state$statement <- 0L
  register_document(document, state$directory, function() state$statement <- state$statement + 1L)
}

# An R process that the script starts, such as a cluster's worker, reads worker_profile.R as its user profile.
trace_child_processes <- function(settings) {
  settings$user_profile <- Sys.getenv("R_PROFILE_USER")
  save_record(settings, "settings")
  Sys.setenv(R_PROFILE_USER = settings$worker_profile, CVBRIDGE_AUDIT_SETTINGS = file.path(state$directory, "settings"))
}

count_traced_workers <- function() length(list.files(state$directory, "^worker-"))

trace_on_load <- function(targets) {
  package <- targets[[1L]]$package
  trace_targets <- function(...) {
    environments <- list_binding_environments(package)
    for (target in targets) trace_function(target, environments)
  }
  if (isNamespaceLoaded(package)) trace_targets()
  setHook(packageEvent(package, "onLoad"), trace_targets)
}

# The environments that can hold a package's function: its namespace, attached packages, imports and S3 tables.
list_binding_environments <- function(package) {
  namespaces <- lapply(loadedNamespaces(), asNamespace)
  tables <- lapply(namespaces, `[[`, ".__S3MethodsTable__.")
  c(asNamespace(package), lapply(search()[-1L], as.environment), lapply(namespaces, parent.env), unlist(tables))
}

trace_function <- function(target, environments) {
  original <- get0(target$name, asNamespace(target$package), inherits = FALSE)
  if (typeof(original) != "closure" || isS4(original)) return()
  traced <- insert_tracing(original, target)
  for (holder in environments) {
    if (!identical(get0(target$name, holder, inherits = FALSE), original)) next
    was_locked <- bindingIsLocked(target$name, holder)
    unlockBinding(target$name, holder)
    assign(target$name, traced, holder)
    if (was_locked) lockBinding(target$name, holder)
  }
}

# A wrapper would change the result of a function that evaluates in its caller's frame, so the body is edited.
insert_tracing <- function(original, target) {
  target$is_generic <- "UseMethod" %in% all.names(body(original))
  enter <- function(...) enter_call(target, ...)
  traced <- original
  body(traced) <- bquote({
    .exit_call <- .(enter)(environment(), sys.nframe(), sys.parent(), parent.frame())
    on.exit(.exit_call(returnValue(NULL)))
    .(append_exit_handlers(body(original)))
  })
  attributes(traced) <- c(attributes(original), cvbridge_original = function() original)
  traced
}

# The function's own on.exit() would otherwise replace the one that insert_tracing adds.
append_exit_handlers <- function(x) {
  if (!is.call(x) || !"on.exit" %in% all.names(x)) return(x)
  if (!identical(x[[1L]], quote(on.exit))) return(as.call(lapply(x, append_exit_handlers)))
  x <- match.call(args(on.exit), x)
  x$add <- TRUE
  x
}

load_adapter <- function(target) {
  if (is.null(state$adapters[[target$adapter]])) {
    scope <- new.env(parent = environment(load_adapter))
    sys.source(target$adapter, scope, keep.source = FALSE)
    state$adapters[[target$adapter]] <- scope$ADAPTERS
  }
  state$adapters[[target$adapter]][[target$name]]
}

save_record <- function(value, name) {
  partial <- file.path(state$directory, paste0(".", name))
  saveRDS(value, partial, compress = FALSE)
  file.rename(partial, file.path(state$directory, name))
}

# A loop fits many models to the same rows, so a column is written only if it has changed.
save_columns <- function(data) {
  files <- vapply(seq_along(data), function(j) {
    key <- paste0("column ", names(data)[[j]])
    column <- .subset2(data, j)
    if (is.null(state[[key]]) || !identical(state[[key]]$column, column)) {
      state[[key]] <- list(column = column, file = paste0("column-", create_identifier()))
      save_record(column, state[[key]]$file)
    }
    state[[key]]$file
  }, "")
  list(files = files, attributes = attributes(data))
}

# Identifiers sort by time, across processes.
create_identifier <- function() {
  state$call_count <- state$call_count + 1L
  sprintf("%016.0f-%d-%09d", as.double(Sys.time()) * 1e6, Sys.getpid(), state$call_count)
}

# Only the outermost call is captured. A resampling call among its lazy arguments counts as another outermost call.
should_capture <- function(target, frame_number, caller_frame) {
  if (isTRUE(state$is_capturing)) return(FALSE)
  if (!is.null(state$outer)) {
    # An unsupported generic has dispatched to a supported method.
    if (!is.null(target$adapter) && state$outer$is_generic && state$outer$frame_number == frame_number - 1L) return(TRUE)
    return(target$resamples && target$package != state$outer$package && identical(caller_frame, state$outer$caller_frame))
  }
  # lapply() and pipes call the script's functions from their own namespaces.
  home <- topenv(caller_frame)
  target$resamples || !isNamespace(home) || getNamespaceName(home) %in% c("base", "purrr", "magrittr", "parallel")
}

# The call as the script has it, and the body of the function that made it.
describe_call_site <- function(target, frame, frame_number, parent_number) {
  generic <- frame$.Generic
  call <- sys.call(frame_number)
  # A method's call names the method, where the script names the generic.
  if (!is.null(generic) && is.name(call[[1L]]) && startsWith(as.character(call[[1L]]), paste0(generic, "."))) {
    call[[1L]] <- as.name(generic)
    if (frame_number > 1L && identical(as.list(sys.call(frame_number - 1L))[-1L], as.list(call)[-1L])) {
      call <- sys.call(frame_number - 1L)
    }
  }
  caller <- if (parent_number) sys.function(parent_number)
  # do.call() puts whole frames and fits in the call.
  is_written <- is.language(call[[1L]]) && utils::object.size(call) <= 1e5
  list(package = target$package, name = target$name, public_name = if (is.null(generic)) target$name else generic,
       call = if (is_written) call, statement = state$statement,
       caller = if (typeof(caller) == "closure") body(caller))
}

# Runs first in a traced function, and returns the function that runs when it exits.
enter_call <- function(target, frame, frame_number, parent_number, caller_frame) {
  if (!should_capture(target, frame_number, caller_frame)) return(function(value) NULL)
  record <- describe_call_site(target, frame, frame_number, parent_number)
  outer <- state$outer
  if (!is.null(outer) && outer$is_generic && outer$frame_number == frame_number - 1L) outer$is_delegated <- TRUE
  finish <- if (is.null(target$adapter)) {
    begin_unsupported_call(target, record, frame)
  } else {
    begin_supported_call(target, record, frame, caller_frame)
  }
  current <- list2env(list(package = target$package, caller_frame = caller_frame, frame_number = frame_number,
                           is_generic = is.null(target$adapter) && target$is_generic, is_delegated = FALSE))
  state$outer <- current
  function(value) {
    state$is_capturing <- TRUE
    on.exit({
      state$is_capturing <- FALSE
      state$outer <- outer
    })
    if (!current$is_delegated) finish(value)
  }
}

# The condition is evaluated at exit, so that it forces no argument before the function does.
begin_unsupported_call <- function(target, record, frame) {
  worker_count <- count_traced_workers()
  function(value) {
    known <- list(.value = value, .new_worker_count = count_traced_workers() - worker_count)
    applies <- tryCatch(evaluate_silently(eval(str2lang(target$condition), known, frame)), error = function(e) TRUE)
    if (!isFALSE(applies)) save_record(record, paste0("call-", create_identifier()))
  }
}

begin_supported_call <- function(target, record, frame, caller_frame) {
  adapter <- load_adapter(target)
  # Arguments can draw random numbers, so `prepare` forces them in R's own order before the stream is read.
  prepared <- if (!is.null(adapter$prepare)) adapter$prepare(frame)
  file <- paste0("call-", create_identifier())
  if (target$resamples) save_record(record, file)
  if (is.null(globalenv()$.Random.seed)) set.seed(NULL)
  record$seed_before <- globalenv()$.Random.seed
  # With the old message cleared, an error can be told from a warning that the script catches.
  old_error <- geterrmessage()
  .Internal(seterrmessage(""))
  start_time <- Sys.time()
  function(value) {
    record$seconds <- as.double(Sys.time() - start_time, units = "secs")
    record$seed_after <- globalenv()$.Random.seed
    error <- geterrmessage()
    on.exit(.Internal(seterrmessage(if (nzchar(error)) error else old_error)))
    if (is.null(value) && !target$resamples) return()
    if (is.null(value) && nzchar(error)) record$error <- error
    captured <- tryCatch(evaluate_silently({
      # An argument that `capture` evaluates again then draws the numbers that it drew in the call.
      assign(".Random.seed", record$seed_before, globalenv())
      adapter$capture(frame, value, prepared, caller_frame)
    }), error = function(e) list(refusal = conditionMessage(e)))
    if (is.null(captured)) return(unlink(file.path(state$directory, file)))
    for (name in names(captured$arguments)) {
      if (isTRUE(attr(captured$arguments[[name]], "cvbridge_kind") %in% c("model", "frame"))) {
        captured$arguments[[name]]$data <- save_columns(captured$arguments[[name]]$data)
      }
    }
    save_record(c(record, captured), file)
    if (is.null(captured$refusal)) register_result(value, file)
  }
}
