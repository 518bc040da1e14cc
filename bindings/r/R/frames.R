# Data frames and matrices as the columns that the library reads.

is_table <- function(data) is.data.frame(data) || is.matrix(data)

# The library names a lone frame.
parties <- function(data, argument = "data") {
  if (is_table(data)) return(stats::setNames(list(data), ""))
  if (!is.list(data) || !all(vapply(data, is_table, NA))) {
    refuse("`", argument, "` must be a data frame or a matrix, or a named list with one for each party")
  }
  stats::setNames(data, names(data) %||% character(length(data)))
}

# Matrices without row names can only be matched by position.
with_row_ids <- function(options, parties) {
  is_bare <- vapply(parties, function(data) is.matrix(data) && is.null(rownames(data)), NA)
  if (all(is_bare) && is.null(options[["id"]])) options$row_ids <- options[["row_ids"]] %||% TRUE
  if (isTRUE(options[["row_ids"]]) && is.null(options[["id"]]) && length(unique(vapply(parties, nrow, 0L))) > 1) {
    refuse("rows are matched by position, but their numbers differ. Give an absent individual a row of NA")
  }
  options
}

# `names` has an entry for each column of a matrix in `columns`.
frame <- function(data, name) {
  if (is.matrix(data) && !is.numeric(data)) data <- as.data.frame(data)
  empty <- list(name = utf8(name), rows = nrow(data), names = character(), columns = list())
  if (is.matrix(data)) {
    labelled <- if (is.null(rownames(data))) empty else with_columns(empty, "", list(rownames(data)))
    labelled$names <- c(labelled$names, utf8(column_names(data)))
    labelled$columns <- c(labelled$columns, list(data))
    return(labelled)
  }
  labelled <- if (.row_names_info(data) > 0) with_columns(empty, "", list(attr(data, "row.names"))) else empty
  with_columns(labelled, names(data), unname(as.list(data)))
}

column_names <- function(data) colnames(data) %||% sprintf("V%d", seq_len(ncol(data)))

with_columns <- function(frame, names, columns) {
  names <- as.list(names)
  is_plain <- vapply(columns, function(values) is.numeric(values) && is.null(attributes(values)), NA)
  for (place in which(!is_plain)) {
    values <- columns[[place]]
    if (is_right_censored(values)) {
      names[[place]] <- survival_names(names[[place]])
    } else if (is.matrix(values) && is.numeric(values) && ncol(values) != 1) {
      names[[place]] <- sprintf("%s.%s", names[[place]], colnames(values) %||% seq_len(ncol(values)))
    }
    columns[place] <- list(column(values))
  }
  frame$names <- c(frame$names, utf8(as.character(unlist(names))))
  frame$columns <- c(frame$columns, columns)
  frame
}

is_right_censored <- function(values) inherits(values, "Surv") && identical(attr(values, "type"), "right")

survival_names <- function(name) c(name, paste0(name, "_event"))

# NULL stands for what is neither numbers nor text.
column <- function(values) {
  if (inherits(values, "Surv")) {
    if (is_right_censored(values)) values
  } else if (inherits(values, c("Date", "POSIXt"))) {
    format(values)
  } else if (inherits(values, c("haven_labelled", "labelled")) && !is.factor(values)) {
    labelled_column(values)
  } else if (is.factor(values)) {
    structure(as.integer(values), levels = utf8(levels(values)), class = "factor")
  } else if (length(dim(values)) > 2 || (NCOL(values) != 1 && !is.numeric(values))) {
    NULL
  } else if (is.character(values)) {
    utf8(as.vector(values))
  } else if (typeof(values) %in% c("double", "integer", "logical")) {
    values
  }
}

labelled_column <- function(values) {
  labels <- attr(values, "labels", exact = TRUE)
  range <- attr(values, "na_range")
  cells <- as.vector(unclass(values))
  # SPSS declares its own codes for missing values.
  declared <- cells %in% attr(values, "na_values")
  if (!is.null(range)) declared <- declared | (cells >= range[1] & cells <= range[2])
  cells[which(declared)] <- NA
  if (length(labels) == 0) return(column(cells))
  if (is.character(cells)) return(utf8(ifelse(cells %in% labels, names(labels)[match(cells, labels)], cells)))
  list(numbers = as.double(cells), codes = as.double(labels), labels = utf8(names(labels)))
}
