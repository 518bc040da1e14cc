# The ways to give a response: by name, as values, or as a call of Surv() on the frames' columns.

# The frames, the options with the names of the response's columns, and any call of Surv(). `written` is the response
# as it was typed.
with_response <- function(parties, options, response, written, event, where) {
  if (!is_surv_call(written, parties) && inherits(response, "formula")) {
    if (length(response) != 3 || !identical(response[[3]], quote(.))) {
      refuse("a formula must be like `y ~ .`: choose columns with `exclude` and `adjust`")
    }
    written <- response[[2]]
    where <- environment(response)
    if (!is.name(written) && !is_surv_call(written, parties)) {
      refuse("the left side of a formula must be a column's name, or a call of Surv() on columns")
    }
    response <- as.character(written)
  }
  options <- with_row_ids(options, parties)
  surv <- if (is_surv_call(written, parties)) written
  if (!is.null(surv)) {
    is_partial <- function(data) any(all.vars(surv) %in% colnames(data)) && !has_columns(data, all.vars(surv))
    if (any(vapply(parties, is_partial, NA))) refuse("a frame must have all or none of the columns of ", deparse1(surv))
    response <- deparse1(surv)
    parties <- lapply(parties, with_surv_column, surv, where)
  }
  frames <- Map(frame, parties, names(parties))
  if (length(parties) == 1 && is.list(options[["blocks"]])) {
    options$blocks <- lapply(options$blocks, function(block) if (is.numeric(block)) column_names(parties[[1]])[block] else block)
  }
  outcome <- list(response = response, event = event)
  for (role in names(outcome)) {
    values <- outcome[[role]]
    if (!is.null(values) && !is_name(values)) {
      if (length(frames) > 1 && !isTRUE(options[["row_ids"]])) {
        refuse("with several frames, `", role, "` must name a column, so that each value has an ID")
      } else if (NROW(values) != frames[[1]]$rows) {
        refuse("`", role, "` has ", NROW(values), " values, and the data have ", frames[[1]]$rows, " rows")
      } else if (role %in% frames[[1]]$names) {
        refuse("the data have a column '", role, "' already. Name it with `", role, "`, or drop it")
      }
      check_not_among(values, role, parties[[1]])
      frames[[1]] <- with_columns(frames[[1]], role, list(values))
    }
    options[[role]] <- if (is.null(values) || is_name(values)) values else role
  }
  columns <- if (is_name(response)) lapply(Filter(is.data.frame, parties), `[[`, response) else list(response)
  survival <- Filter(function(values) inherits(values, "Surv"), columns)
  if (length(survival) > 0) {
    if (!all(vapply(survival, is_right_censored, NA))) refuse("a Surv response must be right-censored, with one kind of event")
    if (!is.null(event)) refuse("a Surv response has its events, so `event` is not needed")
    options[c("response", "event")] <- survival_names(options[["response"]])
  }
  list(frames = frames, options = options, surv = surv)
}

# As in alb(d, d$y), where the response would predict itself.
check_not_among <- function(values, role, data) {
  if (inherits(values, "Surv")) values <- values[, 1]
  is_same <- function(column) typeof(column) != "list" && isTRUE(all.equal(column, values, tolerance = 0, check.attributes = FALSE))
  same <- if (is.data.frame(data)) Position(is_same, data, nomatch = NULL)
  if (!is.null(same)) refuse("`", role, "` has the values of the column '", names(data)[same], "'. Name that, or drop it")
}

is_name <- function(value) is.character(value) && length(value) == 1

is_surv_call <- function(written, parties) {
  is.call(written) && deparse1(written[[1]]) %in% c("Surv", "survival::Surv") &&
    any(vapply(parties, has_columns, NA, all.vars(written)))
}

has_columns <- function(data, names) is.data.frame(data) && length(names) > 0 && all(names %in% names(data))

# Puts a call's value in place of the columns that it reads, which must not become features.
with_surv_column <- function(data, written, where) {
  used <- all.vars(written)
  if (!has_columns(data, used)) return(data)
  name <- deparse1(written)
  written[[1]] <- quote(survival::Surv)
  data <- as.data.frame(data)
  data[[name]] <- eval(written, data, where)
  data[used] <- NULL
  data
}
