# R's values as nested lists of raw vectors, and back. wire.py describes the layout.
# Only bytes cross to Python, so no converter of rpy2's can change an NA or an encoding.

pack_strings <- function(x) {
  labels <- unique(x[!is.na(x)])
  list(writeBin(enc2utf8(labels), raw(), useBytes = TRUE), writeBin(match(x, labels), raw()))
}

unpack_strings <- function(payload) {
  labels <- readBin(payload[[1L]], "character", sum(payload[[1L]] == as.raw(0L)))
  Encoding(labels) <- "UTF-8"
  labels[readBin(payload[[2L]], "integer", length(payload[[2L]]) / 4)]
}

pack <- function(x) {
  if (isS4(x) || !typeof(x) %in% c("NULL", "logical", "integer", "double", "character", "raw", "list")) {
    return(list(charToRaw("serialized"), serialize(x, NULL), list()))
  }
  attribute_list <- attributes(x)
  attributes(x) <- NULL
  payload <- switch(typeof(x),
    "NULL" = raw(),
    raw = x,
    character = pack_strings(x),
    list = lapply(x, pack),
    writeBin(x, raw())
  )
  pairs <- lapply(names(attribute_list), function(name) list(charToRaw(enc2utf8(name)), pack(attribute_list[[name]])))
  list(charToRaw(typeof(x)), payload, pairs)
}

unpack <- function(tree) {
  type <- rawToChar(tree[[1L]])
  payload <- tree[[2L]]
  x <- switch(type,
    serialized = return(unserialize(payload)),
    "NULL" = return(NULL),
    raw = payload,
    character = unpack_strings(payload),
    list = lapply(payload, unpack),
    readBin(payload, type, length(payload) / if (type == "double") 8 else 4)
  )
  attribute_list <- lapply(tree[[3L]], function(pair) unpack(pair[[2L]]))
  names(attribute_list) <- vapply(tree[[3L]], function(pair) rawToChar(pair[[1L]]), "")
  attributes(x) <- attribute_list
  x
}
