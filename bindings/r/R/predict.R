predict.alb <- function(object, newdata, type = c("prediction", "response", "link", "lp", "risk", "survival", "table"),
                        interval = FALSE, at = NULL, ...) {
  if (missing(newdata)) refuse("a fit keeps no individual's data, so `newdata` is needed")
  type <- match.arg(type)
  family <- object$details$family
  if (is.character(interval)) interval <- match.arg(interval, c("none", "prediction")) == "prediction"
  if (type == "risk" && family != "cox") refuse("`type` \"risk\" needs a Cox model")
  if (type != "table" && (type == "survival") == is.null(at)) {
    refuse("`type` \"survival\" and the times `at` go together")
  }
  given <- lapply(parties(newdata, "newdata"), with_surv_column, object[["surv"]], parent.frame())
  options <- with_row_ids(list(..., at = at, interval = if (!isFALSE(interval)) interval), given)
  table <- prediction_table(call_library("predict", Map(frame, given, names(given)), options, files_of(object)))
  if (type == "table") return(table)

  by_id <- function(columns, names) matrix(unlist(table[columns]), nrow(table), dimnames = list(table$id, names))
  if (type == "survival") return(by_id(startsWith(names(table), "survival_"), at))
  rescale <- switch(paste(family, type),
    "binomial link" = , "binomial lp" = stats::qlogis,
    "cox response" = , "cox risk" = exp,
    identity
  )
  if (interval) return(rescale(by_id(c("prediction", "low", "high"), c("fit", "lwr", "upr"))))
  stats::setNames(rescale(table$prediction), table$id)
}

prediction_table <- function(answer) {
  structure(answer$tables$predictions, summary = as_text(answer), notes = answer$notes)
}
