study <- alb_example()
fitted <- alb(study, "cognition", infer = "all")
wide <- Reduce(function(a, b) merge(a, b, all = TRUE), study)

# Makes the rest of a test run in an empty folder, which also takes any noise keys.
local_folder <- function(test = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = test)
  withr::local_dir(folder, .local_envir = test)
  withr::local_envvar(XDG_STATE_HOME = file.path(folder, "state"), NO_PROXY = "*", .local_envir = test)
}

# Runs the command line, which the variable ALB names.
run <- function(...) {
  skip_if(Sys.getenv("ALB") == "", "ALB does not name the program")
  stopifnot(system2(Sys.getenv("ALB"), shQuote(c(..., "--quiet")), timeout = 600) == 0)
}

write_frames <- function(frames) {
  files <- paste0(names(frames), ".csv")
  Map(function(frame, file) utils::write.csv(frame, file, row.names = FALSE), frames, files)
  files
}

# R's own reading of 17 digits can be off in the last bit, and jsonlite's is not.
expect_file <- function(table, path) {
  expected <- utils::read.csv(path, colClasses = "character", na.strings = "", check.names = FALSE)
  for (name in names(Filter(is.numeric, table))) {
    cells <- ifelse(is.na(expected[[name]]), "null", expected[[name]])
    expected[[name]] <- as.double(jsonlite::fromJSON(paste0("[", paste(cells, collapse = ","), "]")))
  }
  expect_identical(as.list(table)[names(table)], as.list(expected))
}
