"""`audit`: run an R script, capture its cross-validation calls and replay each in Python."""
