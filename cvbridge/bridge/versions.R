# Print "package NAME VERSION" for each installed package that is named on the command line.
for (name in commandArgs(trailingOnly = TRUE)) {
  if (nzchar(system.file(package = name))) cat("\npackage", name, utils::packageDescription(name)$Version, "\n")
}
