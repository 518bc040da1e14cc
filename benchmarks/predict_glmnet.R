# The baselines of real_prediction.py: CORES FOLDER... Each folder has the doubles `x`, by columns and NaN where
# unknown, and rows.csv. It gets glmnet.csv, with predictions for the rows that have no response.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)

predictions <- function(x, y, training) {
  if (sum(training) < 15) {
    return(NA)
  }
  means <- colMeans(x[training, ], na.rm = TRUE)
  means[is.na(means)] <- 0
  x[is.na(x)] <- means[col(x)[is.na(x)]]
  fit <- cv.glmnet(x[training, ], y[training], nfolds = 5)
  drop(predict(fit, x[is.na(y), ], s = "lambda.min"))
}

results <- parallel::mclapply(arguments[-1], mc.cores = as.integer(arguments[1]), function(folder) {
  set.seed(1)
  rows <- read.csv(file.path(folder, "rows.csv"))
  x <- matrix(readBin(file.path(folder, "x"), "double", file.size(file.path(folder, "x")) / 8), nrow(rows))
  training <- !is.na(rows$y)
  filled <- predictions(x, rows$y, training)
  complete <- predictions(x, rows$y, training & rows$complete == 1)
  write.csv(data.frame(filled, complete), file.path(folder, "glmnet.csv"), row.names = FALSE)
})
for (result in results) if (inherits(result, "try-error")) stop(result)
