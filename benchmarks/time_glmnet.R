# Times cv.glmnet on the matrix that speed.py pooled. It takes the arguments of time_python_peers.py.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
cores <- as.integer(arguments[2])
budget <- as.numeric(arguments[3])

doubles <- function(name) readBin(file.path(folder, name), "double", file.size(file.path(folder, name)) / 8)
y <- doubles("y")
x <- matrix(doubles("x"), length(y))

# cv.glmnet shares out its folds through foreach.
foreach::setDoPar(function(loop, body, scope, data) {
  parallel::mclapply(as.list(iterators::iter(loop)), function(values) eval(body, values, scope), mc.cores = cores)
})
validate <- function(x, parallel) {
  cv.glmnet(x, y, nfolds = 5, nlambda = 100, lambda.min.ratio = 0.01, standardize = FALSE, parallel = parallel)
}

set.seed(1)
invisible(validate(x[, 1:5], FALSE)) # loads the code
timings <- NULL
for (threads in unique(c(1, cores))) {
  spent <- 0
  for (attempt in 1:9) {
    time <- system.time(fit <- validate(x, threads > 1))
    timings <- rbind(timings, c(threads, time[["elapsed"]], sum(time[-3])))
    spent <- spent + time[["elapsed"]]
    if (spent >= budget) break
  }
}

path <- fit$glmnet.fit
writeBin(as.vector(t(timings)), file.path(folder, "timings"))
writeBin(as.vector(rbind(path$lambda, path$a0, as.matrix(path$beta))), file.path(folder, "path"))
writeLines(as.character(packageVersion("glmnet")), file.path(folder, "version"))
