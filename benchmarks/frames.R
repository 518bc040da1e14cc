# R's side of frames.py: Rscript frames.R OUT RESPONSE EVENT INFER FILE...
library(alb)
words <- commandArgs(TRUE)
files <- words[-(1:4)]
frames <- lapply(setNames(files, sub("\\.csv$", "", basename(files))), read.csv, check.names = FALSE)
or_null <- function(word) if (nzchar(word)) word
resident <- function(field) 1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))

invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- resident("VmRSS")
spent <- system.time(
  fit <- suppressWarnings(alb(frames, words[2], or_null(words[3]), infer = or_null(words[4]), quiet = TRUE))
)
cat(spent[["user.self"]] + spent[["sys.self"]], resident("VmHWM") - before, 8 * sum(sapply(frames, function(f) prod(dim(f)))))
alb_save(fit, words[1])
