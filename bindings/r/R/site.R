# Joins a study as one site, whose data stay on this machine.

alb_site_key <- function(identity) call_library("site key", operand = identity)$text

alb_site_check <- function(data, study, identity, noise, ...) {
  as_text(join("check", data, NULL, study, identity, noise, list(...)))
}

alb_site_fit <- function(data, study, identity, noise, ...) {
  new_fit(join("fit", data, NULL, study, identity, noise, list(...)))
}

alb_site_predict <- function(fit, data, study, identity, noise, ...) {
  prediction_table(join("predict", data, files_of(fit), study, identity, noise, list(...)))
}

join <- function(task, data, saved, study, identity, noise, options) {
  if (!is_table(data)) refuse("`data` must be this site's one data frame")
  options <- c(list(study = study, identity = identity, noise = if (!missing(noise)) noise), options)
  call_library(paste("site", task), list(frame(data, "")), options, saved)
}
