tidy.alb <- function(x, conf.int = TRUE, conf.level = x$details$confidence, exponentiate = FALSE, ...) {
  table <- results_of(x)
  rescale <- if (exponentiate) exp else identity
  columns <- list(term = terms_of(x), party = table$party, estimate = rescale(table$coefficient))
  if (has_intervals(x)) {
    columns <- c(columns[1:2], list(
      estimate = rescale(table$estimate), std.error = table$std_error, statistic = table$estimate / table$std_error,
      p.value = table$p_value, p.holm = table$p_holm, q.value = table$q_value, sparse = columns$estimate
    ))
    if (conf.int) {
      check_level(x, conf.level)
      columns <- append(columns, list(conf.low = rescale(table$ci_low), conf.high = rescale(table$ci_high)), 6)
    }
  }
  as_tidy(columns)
}

glance.alb <- function(x, ...) {
  fields <- c(
    family = "family", estimator = "estimator", nobs = "labelled", individuals = "individuals",
    complete = "complete", events = "events", features = "features", active = "active"
  )
  columns <- lapply(fields, function(field) x$details[[field]] %||% NA_real_)
  held_out <- x$details[["performance"]]
  if (!is.null(held_out)) {
    columns[paste0(chartr("_", ".", held_out$measure), c("", ".std.error"))] <- held_out[c("value", "std_error")]
    columns$rmse <- held_out[["rmse"]]
  }
  as_tidy(columns)
}

as_tidy <- function(columns) {
  if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(columns) else list2DF(columns)
}
