# R's usual views of a model. Each shows numbers that the library has computed.

print.alb <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

results_of <- function(fit) fit[["coefficients"]] %||% refuse("this fit was loaded without its coefficients.csv")

has_intervals <- function(fit) "estimate" %in% names(results_of(fit))

intervals_of <- function(fit) {
  if (!has_intervals(fit)) refuse("this fit has no intervals: ask for them with `infer`")
  results_of(fit)
}

# A name that two parties have is written as the options take it.
terms_of <- function(fit) {
  table <- results_of(fit)
  is_shared <- table$feature %in% table$feature[duplicated(table$feature)]
  ifelse(is_shared, paste0(table$party, ":", table$feature), table$feature)
}

coef.alb <- function(object, type = c("sparse", "debiased"), intercept = FALSE, ...) {
  is_sparse <- match.arg(type) == "sparse"
  if (intercept && !is_sparse) refuse("the intercept belongs to the sparse coefficients")
  values <- if (is_sparse) results_of(object)$coefficient else intervals_of(object)$estimate
  c(if (intercept) c("(Intercept)" = object$details$intercept), stats::setNames(values, terms_of(object)))
}

check_level <- function(fit, level) {
  if (!isTRUE(all.equal(level, fit$details$confidence))) {
    refuse("this fit's intervals are at the level ", fit$details$confidence, ": fit again with `confidence` ", level)
  }
}

confint.alb <- function(object, parm, level = object$details$confidence, ...) {
  table <- intervals_of(object)
  check_level(object, level)
  ends <- paste(format(50 * c(1 - level, 1 + level), trim = TRUE, scientific = FALSE, digits = 3), "%")
  bounds <- matrix(c(table$ci_low, table$ci_high), ncol = 2, dimnames = list(terms_of(object), ends))
  if (missing(parm)) return(bounds)
  unknown <- if (is.character(parm)) setdiff(parm, rownames(bounds))
  if (length(unknown) > 0) refuse("`parm`: there is no feature '", unknown[1], "'")
  bounds[parm, , drop = FALSE]
}

nobs.alb <- function(object, ...) as.integer(object$details$labelled)

summary.alb <- function(object, ...) {
  table <- results_of(object)
  columns <- c(
    "Sparse" = "coefficient", "Estimate" = "estimate", "Std. Error" = "std_error", "Low" = "ci_low",
    "High" = "ci_high", "Pr(>|z|)" = "p_value", "Holm p" = "p_holm", "q" = "q_value"
  )
  columns <- columns[columns %in% names(table)]
  coefficients <- matrix(unlist(table[columns]), nrow(table), dimnames = list(terms_of(object), names(columns)))
  parts <- list(text = object$text, coefficients = coefficients, tests = object[["tests"]], notes = object$notes)
  structure(parts, class = "summary.alb")
}

print.summary.alb <- function(x, digits = 3, ...) {
  writeLines(x$text)
  table <- x$coefficients[, setdiff(colnames(x$coefficients), c("Holm p", "q")), drop = FALSE]
  is_shown <- rowSums(table != 0, na.rm = TRUE) > 0
  cat("\nFeatures with a coefficient or an interval, ", sum(is_shown), " of ", nrow(table), ":\n", sep = "")
  # Features have units of their own, so each number gets its own digits.
  cells <- ifelse(is.na(table), "", formatC(table, digits = digits, format = "g"))
  print(cells[is_shown, , drop = FALSE], quote = FALSE, right = TRUE)
  if (length(x$notes) > 0) writeLines(c("", paste("Note:", x$notes)))
  invisible(x)
}
