each <- function(change, is_wanted = function(values) TRUE) {
  lapply(study, function(frame) {
    frame[] <- lapply(frame, function(values) if (is_wanted(values)) change(values) else values)
    frame
  })
}

test_that("kinds of frame and of column give one fit", {
  is_whole <- function(values) is.numeric(values) && all(values == round(values), na.rm = TRUE)
  kinds <- list(
    factors = each(factor, is.character),
    integers = each(as.integer, is_whole),
    one_column_matrices = each(matrix, is.numeric),
    tibbles = lapply(study, tibble::as_tibble),
    reversed = lapply(study, function(frame) frame[rev(seq_len(nrow(frame))), ]),
    row_names = lapply(study, function(frame) data.frame(frame, row.names = 1))
  )
  for (kind in names(kinds)) expect_identical(coef(alb(kinds[[kind]], "cognition")), coef(fitted), label = kind)
  study$csf$apoe4 <- study$csf$apoe4 == "yes"
  expect_identical(coef(alb(study, "cognition")), coef(fitted))
})

test_that("haven's labelled columns are categories, numbers or missing as their labels say", {
  skip_if_not_installed("haven")
  scanners <- sort(unique(study$mri$scanner))
  codes <- stats::setNames(seq_along(scanners), scanners)
  study$mri$scanner <- haven::labelled(unname(codes[study$mri$scanner]), codes)
  study$csf$apoe4 <- haven::labelled(substr(study$csf$apoe4, 1, 1), c(yes = "y", no = "n"))
  gappy <- names(which(colSums(is.na(study$pet)) > 0))[1]
  values <- study$pet[[gappy]]
  study$pet[[gappy]] <- haven::labelled_spss(replace(values, is.na(values), 99), c(refused = 99), na_values = 99)
  study$csf$abeta42 <- haven::labelled(study$csf$abeta42, c(typical = study$csf$abeta42[1]))
  fit <- alb(study, "cognition")
  expect_identical(coef(fit), coef(fitted))
  expect_identical(predict(fit, study), predict(fitted, alb_example()))
  expect_true("scanner" %in% names(coef(alb(study, "cognition", numeric = "scanner"))))

  frames <- alb_example("diagnosis")
  expected <- coef(alb(frames, "dementia"))
  frames$diagnosis$dementia <- haven::labelled(as.numeric(frames$diagnosis$dementia == "yes"), c(well = 0, ill = 1))
  expect_identical(coef(alb(frames, "dementia")), expected)
  expect_identical(coef(alb(frames, "dementia", event_value = "ill")), expected)
})

test_that("a survival response can be a Surv", {
  skip_if_not_installed("survival")
  frames <- alb_example("onset")
  expected <- coef(alb(frames, "years", "diagnosed"))
  fit <- alb(frames, Surv(years, diagnosed))
  expect_identical(coef(fit), expected)
  expect_match(attr(predict(fit, frames, "table"), "summary"), "true responses: concordance", ignore.case = TRUE)
  expect_identical(coef(alb(frames, survival::Surv(years, diagnosed == 1) ~ .)), expected)
  one <- merge(frames$csf, frames$onset)
  times <- survival::Surv(one$years, one$diagnosed)
  expect_identical(coef(alb(one[names(frames$csf)], times)), coef(alb(one, "years", "diagnosed")))
  expect_error(alb(one, times), "values of the column 'years'")
  expect_error(alb(frames, Surv(years - 1, years, diagnosed)), "right-censored")
  frames$onset <- with(frames$onset, data.frame(participant, onset = survival::Surv(years, diagnosed)))
  expect_identical(coef(alb(frames, "onset")), expected)
})

test_that("matrices are matched by position, or by their row names", {
  set.seed(1)
  x <- matrix(stats::rnorm(900), 150)
  y <- 2 * x[, 1] - x[, 6] + stats::rnorm(150)
  x[1:40, 1:3] <- NA
  fit <- alb(x, y, blocks = list(a = 1:3))
  blocks <- list(a = x[, 1:3], data = x[, 4:6])
  split <- alb(blocks, y)
  expect_identical(unname(coef(split)), unname(coef(fit)))
  expect_identical(names(coef(split))[1], "a:V1")
  expect_identical(predict(split, blocks), predict(fit, x))
  expect_equal(unname(predict(fit, x))[41:150], drop(cbind(1, x[41:150, ]) %*% coef(fit, intercept = TRUE)))
  expect_error(alb(list(a = x[, 1:3], b = x[-1, 4:6]), y), "matched by position")
  named <- lapply(study[c("csf", "pet")], function(frame) as.matrix(Filter(is.numeric, data.frame(frame, row.names = 1))))
  expect_identical(coef(alb(named, "cognition")), coef(alb(study[c("csf", "pet")], "cognition", exclude = "apoe4")))
})

test_that("names and text keep their letters, and other columns are refused unless left out", {
  frame <- study$csf[1:4]
  names(frame)[3:4] <- c(iconv("gr\u00f6\u00dfe, cm", "UTF-8", "latin1"), "=1+1")
  fit <- alb(frame, cognition ~ ., infer = names(frame)[3])
  expect_identical(names(coef(fit)), c("gr\u00f6\u00dfe, cm", "=1+1"))
  frame$visit <- as.Date("2020-01-01") + seq_len(nrow(frame))
  frame$scans <- as.list(frame$cognition)
  expect_error(alb(frame, "cognition", exclude = "scans"), '"visit".*dates', class = "alb_input_error")
  expect_error(alb(frame, "cognition", exclude = "visit"), '"scans".*lists', class = "alb_input_error")
  expect_identical(coef(alb(frame, "cognition", exclude = c("visit", "scans"))), coef(fit))
})

test_that("one frame is predicted in its own order", {
  reversed <- wide[rev(seq_len(nrow(wide))), ]
  expect_identical(predict(fitted, reversed), predict(fitted, study)[reversed$participant])
})

test_that("the data are copied once", {
  skip_if_not(file.exists("/proc/self/clear_refs"))
  resident <- function(field) 1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
  frame <- list2DF(stats::setNames(replicate(2000, stats::rnorm(8000), FALSE), paste0("x", 1:2000)))
  gc()
  cat("5", file = "/proc/self/clear_refs")
  before <- resident("VmRSS")
  alb_check(frame, "x1", blocks = list(a = "x2*"))
  copies <- (resident("VmHWM") - before) / (8 * 2000 * 8000)
  expect_true(copies > 0.9 && copies < 1.4, label = paste(copies, "copies"))
})
