library(testthat)
library(alb)

test_check("alb")
