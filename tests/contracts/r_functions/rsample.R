library(rsample)

set.seed(1)
folds <- vfold_cv(mtcars, v = 4, repeats = 2, strata = carb)
column <- "cyl"
grouped <- group_vfold_cv(mtcars, all_of(column))
single <- loo_cv(mtcars[sample(32, 6), ])
random <- mc_cv(iris, prop = 0.6, times = 3, strata = "Sepal.Length", breaks = 3)
samples <- mtcars |> bootstraps(times = 3, apparent = TRUE)
split <- initial_split(iris, strata = Species)
print(dim(training(split)))
