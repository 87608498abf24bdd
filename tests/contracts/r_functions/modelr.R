set.seed(1)
folds <- modelr::crossv_kfold(mtcars, k = 4)
random <- modelr::crossv_mc(mtcars, 3, test = 0.25)
