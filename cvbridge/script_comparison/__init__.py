"""Running an R script and its Python port, and comparing the variables of the same name."""
