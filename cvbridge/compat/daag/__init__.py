"""The functions of the R package DAAG."""
