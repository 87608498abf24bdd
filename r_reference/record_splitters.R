# Record the splits of rsample and modelr:
#
#     Rscript r_reference/record_splitters.R
#
# That needs rsample, modelr, MASS and jsonlite. Under source() this only defines the functions, which the live
# tests call.

# The names and the row numbers of each split. Columns are named by strings in `arguments`.
draw_package_splits <- function(package, name, data, arguments, seed, sampler) {
  on.exit(RNGkind(sample.kind = "Rejection"))
  suppressWarnings(set.seed(seed, sample.kind = sampler))
  drawn <- suppressWarnings(do.call(getExportedValue(package, name), c(list(data), arguments)))
  if (package == "modelr") {
    names <- drawn$.id
    trains <- lapply(drawn$train, as.integer)
    tests <- lapply(drawn$test, as.integer)
  } else {
    splits <- if (name == "initial_split") list(drawn) else drawn$splits
    names <- if (name != "initial_split") do.call(paste, c(as.list(drawn)[-1], sep = "."))
    trains <- lapply(splits, as.integer, data = "analysis")
    tests <- lapply(splits, as.integer, data = "assessment")
  }
  list(names = if (length(names)) I(names), trains = lapply(unname(trains), I), tests = lapply(unname(tests), I),
       next_uniform = runif(1))
}

record_splitters <- function() {
  case <- function(splitter, dataset, ..., package = "rsample", sampler = "Rejection") {
    data <- getExportedValue(if (dataset == "birthwt") "MASS" else "datasets", dataset)
    drawn <- draw_package_splits(package, splitter, as.data.frame(data), list(...), 1, sampler)
    drawn[c("trains", "tests")] <- lapply(drawn[c("trains", "tests")], function(sets) I(vapply(sets, checksum, 0)))
    c(list(package = package, name = splitter, dataset = dataset, arguments = list(...), sampler = sampler), drawn)
  }
  list(
    case("vfold_cv", "mtcars"),
    case("vfold_cv", "mtcars", v = 31, sampler = "Rounding"),
    case("vfold_cv", "mtcars", v = 4, repeats = 2, strata = "carb"),
    case("vfold_cv", "mtcars", v = 20, strata = "cyl"),
    case("vfold_cv", "birthwt", v = 5, strata = "lwt"),
    case("vfold_cv", "birthwt", v = 5, strata = "ptl", pool = 0.02),
    case("vfold_cv", "airquality", v = 3, strata = "Ozone", breaks = 9),
    case("group_vfold_cv", "mtcars", group = "carb"),
    case("group_vfold_cv", "ChickWeight", group = "Chick", v = 4, repeats = 2),
    case("group_vfold_cv", "ChickWeight", group = "Chick", strata = "Diet"),
    case("group_vfold_cv", "ChickWeight", group = "Chick", v = 3, strata = "Diet", pool = 0.205),
    case("group_vfold_cv", "ChickWeight", group = "Chick", strata = "Diet", pool = 0.205),
    case("loo_cv", "mtcars"),
    case("mc_cv", "mtcars", times = 3),
    case("mc_cv", "iris", prop = 0.58, times = 3, strata = "Species", sampler = "Rounding"),
    case("bootstraps", "mtcars", times = 3, apparent = TRUE),
    case("bootstraps", "birthwt", times = 10, strata = "age"),
    case("initial_split", "mtcars"),
    case("initial_split", "birthwt", prop = 0.7, strata = "ftv"),
    case("crossv_kfold", "mtcars", package = "modelr"),
    case("crossv_kfold", "mtcars", k = 32, package = "modelr"),
    case("crossv_mc", "iris", n = 10, package = "modelr"),
    case("crossv_mc", "iris", n = 2, test = 0.7, package = "modelr", sampler = "Rounding")
  )
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  packages <- sapply(c("rsample", "modelr"), function(name) format(packageVersion(name)), simplify = FALSE)
  record <- list(versions = c(R = format(getRversion()), packages), cases = record_splitters())
  writeLines(to_json(record, 2), file.path(directory, "..", "tests", "compat", "rsample", "recorded.json"))
}
