# Reading the records that call_tracing.R wrote. Loaded after source_locations.R.

# The location of each call, and the line of the statement that was running when R ended.
read_locations <- function(path, is_document, files, last_statement_file) {
  script <- parse_script(path, is_document)
  locations <- lapply(files, function(file) {
    record <- readRDS(file)
    text <- if (is.null(record$call)) paste0(record$public_name, "(...)") else format_code(record$call)
    c(record[c("package", "name", "public_name")], list(lines = I(as.integer(find_lines(script, record))), text = text))
  })
  last_line <- if (file.exists(last_statement_file)) get_statement_line(script, readRDS(last_statement_file))
  list(locations = locations, last_line = last_line)
}

read_record <- function(file) {
  record <- readRDS(file)
  record[c("call", "caller")] <- NULL
  for (name in names(record$arguments)) {
    if (isTRUE(attr(record$arguments[[name]], "cvbridge_kind") %in% c("model", "frame"))) {
      saved <- record$arguments[[name]]$data
      columns <- lapply(file.path(dirname(file), saved$files), readRDS)
      record$arguments[[name]]$data <- `attributes<-`(columns, saved$attributes)
    }
  }
  record
}
