# Calls the library, and raises its warnings and errors as R's.

call_library <- function(command, frames = list(), options = list(), saved = NULL, operand = "") {
  if (!is.character(operand) || length(operand) != 1 || is.na(operand)) refuse("expected one path or name")
  answer <- .Call(
    C_run,
    list(
      command = command, frames = unname(frames), options = plain_options(options),
      saved = saved %||% list(files = list(), keys = character()),
      operand = utf8(path.expand(operand)), terminal = isatty(stderr()) && .Platform$GUI != "RStudio"
    ),
    function(line) message(line)
  )
  for (text in answer$warnings) warning(warningCondition(text, class = "alb_warning"))
  if (!is.null(answer$failure)) {
    if (answer$is_input) refuse(answer$failure) else stop(errorCondition(answer$failure, class = "alb_error"))
  }
  answer$tables <- lapply(answer$tables, list2DF)
  answer
}

refuse <- function(...) stop(errorCondition(paste0(...), class = c("alb_input_error", "alb_error")))

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

plain_options <- function(options) {
  if (length(options) > 0 && !all(nzchar(names(options) %||% ""))) refuse("every option needs its name")
  options <- Filter(Negate(is.null), options)
  paths <- names(options) %in% c("identity", "noise_keys", "records", "study")
  options[paths] <- lapply(options[paths], path.expand)
  Map(plain_value, options, names(options))
}

# An option's value in lists, and in single strings, doubles and logicals.
plain_value <- function(value, option) {
  if (!is.list(value) && !is.atomic(value)) refuse("`", option, "` cannot be a ", class(value)[1])
  if (is.list(value) || length(value) != 1 || !is.null(names(value))) {
    items <- lapply(as.list(value), plain_value, option)
    if (!is.null(names(items))) names(items) <- utf8(names(items))
    return(items)
  }
  if (is.na(value)) refuse("`", option, "` cannot be NA")
  if (is.logical(value)) value else if (is.numeric(value)) as.double(value) else utf8(as.character(value))
}

utf8 <- function(text) {
  # In a locale such as C, R cannot know what unmarked text is, and would write its bytes as <c3><a9>.
  if (!l10n_info()$`UTF-8`) Encoding(text)[Encoding(text) == "unknown" & validUTF8(text)] <- "UTF-8"
  invalid <- !validEnc(text) | (Encoding(text) == "bytes" & !validUTF8(text))
  if (any(invalid)) {
    refuse("the text ", encodeString(text[invalid][1], quote = '"'), " is not valid in its encoding: use iconv()")
  }
  enc2utf8(text)
}
