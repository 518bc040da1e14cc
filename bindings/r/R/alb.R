# Fits in this process, and their files.

alb <- function(data, response, event = NULL, ..., family = NULL, infer = NULL, adjust = NULL, test = NULL,
                blocks = NULL) {
  options <- list(..., family = family, infer = infer, adjust = adjust, test = test, blocks = blocks)
  new_fit(run_job("fit", data, options, response, substitute(response), event, parent.frame()))
}

alb_check <- function(data, response, event = NULL, ...) {
  as_text(run_job("check", data, list(...), response, substitute(response), event, parent.frame()))
}

run_job <- function(command, data, options, response, written, event, where) {
  options$family <- family_name(options[["family"]])
  job <- with_response(parties(data), options, response, written, event, where)
  c(call_library(command, job$frames, job$options), surv = job$surv)
}

family_name <- function(family) {
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(family)
  if (!paste(family$family, family$link) %in% c("gaussian identity", "binomial logit")) {
    refuse("`family` cannot be ", family$family, " with the ", family$link, " link")
  }
  family$family
}

new_fit <- function(answer) {
  structure(c(answer$tables, answer[c("details", "notes", "text", "saved")], surv = answer[["surv"]]), class = "alb")
}

files_of <- function(fit) {
  if (!inherits(fit, "alb")) refuse("`fit` must come from alb(), alb_site_fit() or alb_load()")
  fit$saved
}

as_text <- function(answer) structure(answer$text, class = "alb_text")

print.alb_text <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

alb_save <- function(fit, folder) {
  call_library("save", saved = files_of(fit), operand = folder)
  invisible(folder)
}

alb_load <- function(folder) new_fit(call_library("load", operand = folder))

alb_report <- function(fit, file = tempfile("report", fileext = ".html"), open = interactive()) {
  writeBin(files_of(fit)$files[["report.html"]] %||% refuse("this fit was loaded without its report"), file)
  if (open) getOption("viewer", utils::browseURL)(file)
  invisible(file)
}

alb_example <- function(outcome = "cognition") call_library("example", operand = outcome)$tables
