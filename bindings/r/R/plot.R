plot.alb <- function(x, most = 20, xlab = NULL, ...) {
  table <- results_of(x)
  # A loaded fit has only its files, and so its features' own units.
  step <- x[["steps"]]$step %||% 1
  is_tested <- has_intervals(x) && !all(is.na(table$estimate))
  columns <- if (is_tested) c("estimate", "ci_low", "ci_high") else rep("coefficient", 3)
  effects <- matrix(unlist(table[columns]) * step, ncol = 3, dimnames = list(terms_of(x), c("effect", "low", "high")))
  strength <- abs(if (is_tested) table$estimate / table$std_error else effects[, 1])
  rows <- utils::head(order(-strength), min(most, sum(strength > 0, na.rm = TRUE)))
  if (length(rows) == 0) refuse("every coefficient is zero, so there is nothing to plot")

  is_ratio <- x$details$family != "gaussian"
  shown <- (if (is_ratio) exp else identity)(effects[rows, , drop = FALSE])
  quantity <- switch(x$details$family, gaussian = "Effect", binomial = "Odds ratio", cox = "Hazard ratio")
  unit <- if (is.null(x[["steps"]])) "per unit" else "per standard deviation, or of a category"
  margins <- graphics::par("mai")
  margins[2] <- min(max(graphics::strwidth(rownames(shown), "inches")) + 0.4, graphics::par("fin")[1] / 2)
  earlier <- graphics::par(mai = margins)
  on.exit(graphics::par(earlier))
  heights <- rev(seq_along(rows))
  defaults <- list(
    x = shown[, 1], y = heights, xlim = range(shown, as.numeric(is_ratio)), ylim = c(0.5, length(rows) + 0.5),
    log = if (is_ratio) "x" else "", xlab = xlab %||% paste(quantity, unit), ylab = "", yaxt = "n", pch = 19
  )
  do.call(graphics::plot, utils::modifyList(defaults, list(...)))
  graphics::abline(v = as.numeric(is_ratio), lty = 3)
  graphics::segments(shown[, 2], heights, shown[, 3], heights)
  graphics::axis(2, heights, rownames(shown), las = 1, tick = FALSE, gap.axis = -1)
  invisible(shown)
}
