# The user profile of each R process that an audited script starts. It reads the profile that R would have read,
# and then traces the same functions as the script's own process.

local({
  path <- Sys.getenv("CVBRIDGE_AUDIT_SETTINGS")
  settings <- readRDS(path)
  profiles <- if (nzchar(settings$user_profile)) settings$user_profile else c(".Rprofile", "~/.Rprofile")
  for (profile in utils::head(profiles[file.exists(profiles)], 1L)) sys.source(profile, globalenv())
  scope <- asNamespace("stats")
  for (file in settings$files) sys.source(file, scope <- new.env(parent = scope), keep.source = FALSE)
  get("start_tracing", scope)(settings, is_worker = TRUE)
})
