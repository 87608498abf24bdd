# The source line of each captured call. The script runs without source references, as under Rscript, because
# they would change how it prints functions. So a call is found by its text.

CONTROL_TOKENS <- c("IF", "FOR", "WHILE", "REPEAT", "FUNCTION", "'\\\\'")

# A knitr document as an R script with the same line numbers, in which each chunk is one braced statement.
convert_chunks_to_blocks <- function(lines) {
  patterns <- knitr::all_patterns$md
  starts <- grep(patterns$chunk.begin, lines)
  ends <- c(grep(patterns$chunk.end, lines), length(lines) + 1L)
  code <- character(length(lines) + 1L)
  for (start in starts) {
    end <- min(ends[ends > start], starts[starts > start] - 1L)
    body <- start + seq_len(max(end - start - 1L, 0L))
    if (!inherits(try(parse(text = lines[body]), silent = TRUE), "try-error")) code[body] <- lines[body]
    code[[start]] <- "{"
    code[[end]] <- paste0(code[[end]], "}")
  }
  code
}

parse_script <- function(path, is_document) {
  lines <- readLines(path, warn = FALSE)
  file <- srcfilecopy(path, if (is_document) convert_chunks_to_blocks(lines) else lines)
  # R runs a script as far as its first syntax error, and the parser keeps what it read before that.
  try(parse(text = file$lines, srcfile = file, keep.source = TRUE), silent = TRUE)
  nodes <- utils::getParseData(file)
  if (is.null(nodes)) return(NULL)
  list2env(list(nodes = nodes, statements = nodes[nodes$parent == 0L & !nodes$terminal, ]))
}

parse_node <- function(script, id) {
  text <- paste0("(", utils::getParseText(script$nodes, id), ")")
  tryCatch(parse(text = text, keep.source = FALSE)[[1L]][[2L]], error = function(e) NULL)
}

# The node and its ancestors, innermost first.
list_ancestors <- function(script, id) {
  parent <- script$nodes$parent[match(id, script$nodes$id)]
  if (is.na(parent) || parent <= 0L) id else c(id, list_ancestors(script, parent))
}

format_code <- function(x) paste(trimws(deparse(x, 500L, backtick = TRUE)), collapse = " ")

get_function_name <- function(call) sub("^[[:alnum:].]+:::?", "", gsub("`", "", format_code(call[[1L]])))

describe_site <- function(script, token) {
  nodes <- script$nodes
  # A name is inside an expression, which is inside its call, which a pipe may complete.
  ancestors <- list_ancestors(script, token)[-(1:2)]
  siblings <- if (length(ancestors) > 1L) nodes[nodes$parent == ancestors[[2L]], ]
  calls <- lapply(ancestors[seq_len(1L + any(siblings$token == "PIPE"))], parse_node, script = script)
  if (any(siblings$token == "SPECIAL") && is.call(calls[[1L]])) {
    calls <- c(calls, as.call(append(as.list(calls[[1L]]), quote(.), 1L)))
  }
  controls <- which(ancestors %in% nodes$parent[nodes$token %in% CONTROL_TOKENS])
  is_function <- function(code) is.call(code) && identical(code[[1L]], quote(`function`))
  enclosing <- Find(is_function, lapply(ancestors[controls], parse_node, script = script))
  list(line = nodes$line1[match(token, nodes$id)], calls = vapply(calls, format_code, ""),
       statement = match(ancestors[[length(ancestors)]], script$statements$id),
       caller = if (!is.null(enclosing)) format_code(enclosing[[3L]]),
       branch = if (length(controls)) ancestors[[controls[[1L]] - 1L]] else 0L)
}

list_sites <- function(script, name) {
  key <- paste("sites of", name)
  if (is.null(script[[key]])) {
    tokens <- script$nodes$id[script$nodes$token == "SYMBOL_FUNCTION_CALL" & script$nodes$text == name]
    script[[key]] <- lapply(tokens, describe_site, script = script)
  }
  script[[key]]
}

get_statement_line <- function(script, statement) {
  line <- script$statements$line1[statement]
  if (length(line) && !is.na(line)) line
}

# The line of the call, or several if the script has the same text at several sites that could have run.
# A call that is not written out, as in do.call() or another file, has the line of the running statement.
# That statement is NA for a call in a worker process.
find_lines <- function(script, record) {
  if (is.null(script)) return(NULL)
  if (is.null(record$call)) return(get_statement_line(script, record$statement))
  text <- format_code(record$call)
  is_running <- function(site) identical(site$statement, record$statement)
  is_reachable <- function(site) {
    is.na(record$statement) || if (is.null(site$caller)) is_running(site) else isTRUE(site$statement <= record$statement)
  }
  sites <- Filter(function(site) text %in% site$calls && is_reachable(site), list_sites(script, get_function_name(record$call)))
  if (!length(sites)) return(get_statement_line(script, record$statement))
  is_in_caller <- function(site) identical(site$caller, if (!is.null(record$caller)) format_code(record$caller))
  for (is_likely in c(is_in_caller, is_running)) {
    if (length(sites) > 1L && length(Filter(is_likely, sites))) sites <- Filter(is_likely, sites)
  }
  lines <- vapply(sites, `[[`, 0L, "line")
  if (length(unique(lapply(sites, `[[`, "branch"))) > 1L) return(unique(lines))
  # The statements of one block run in order.
  key <- paste("call count of", toString(lines), substr(text, 1L, 1000L))
  script[[key]] <- sum(script[[key]], 1L)
  lines[[(script[[key]] - 1L) %% length(lines) + 1L]]
}
