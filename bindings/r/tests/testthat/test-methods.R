test_that("the usual views show the table's numbers", {
  table <- fitted$coefficients
  expect_identical(coef(fitted), stats::setNames(table$coefficient, table$feature))
  expect_identical(unname(coef(fitted, "debiased")), table$estimate)
  expect_identical(dimnames(confint(fitted, "abeta42")), list("abeta42", c("2.5 %", "97.5 %")))
  expect_identical(c(confint(fitted)), c(table$ci_low, table$ci_high))
  expect_identical(nobs(fitted), sum(!is.na(wide$cognition)))
  expect_identical(unname(coef(summary(fitted))[, "Pr(>|z|)"]), table$p_value)
  expect_output(print(fitted), "Fitted 'cognition' across 3 parties")
  expect_output(print(summary(fitted)), "cuneus_mm.*Note: party")
  expect_output(print(alb_check(study, "cognition")), "shared individuals")
  expect_match(readLines(alb_report(fitted, open = FALSE), warn = FALSE), "hippocampus_ml", all = FALSE)
  expect_error(confint(fitted, level = 0.9), "fit again with `confidence` 0.9")
  expect_error(confint(alb(study, "cognition")), "`infer`")
})

test_that("broom tidies a fit", {
  skip_if_not_installed("broom")
  tidied <- broom::tidy(fitted, conf.int = TRUE)
  expect_identical(tidied$estimate, fitted$coefficients$estimate)
  expect_identical(tidied$conf.high, fitted$coefficients$ci_high)
  expect_equal(broom::glance(fitted)$nobs, nobs(fitted))
  expect_identical(broom::glance(fitted)$r.squared, fitted$details$performance$value)
  logistic <- alb(alb_example("diagnosis"), "dementia", family = stats::binomial, infer = "abeta42")
  expect_equal(broom::tidy(logistic, exponentiate = TRUE)$conf.low, logistic$coefficients$ratio_low)
  expect_gt(broom::glance(logistic)$auc, 0.5)
})

test_that("predictions come on each scale, and every family has a plot", {
  withr::local_pdf(NULL)
  expect_identical(rownames(plot(fitted, most = 1)), with(fitted$coefficients, feature[which.min(p_value)]))
  frames <- alb_example("diagnosis")
  logistic <- alb(frames, "dementia")
  expect_equal(stats::plogis(predict(logistic, study, "link")), predict(logistic, study, "response"))
  expect_true(all(plot(logistic) > 0))
  bounds <- predict(fitted, study, interval = "prediction")
  expect_identical(bounds[, "fit"], predict(fitted, study))
  expect_true(all(bounds[, "lwr"] < bounds[, "fit"] & bounds[, "fit"] < bounds[, "upr"]))
  cox <- alb(alb_example("onset"), "years", "diagnosed", infer = "csf")
  expect_identical(predict(cox, study, "risk"), exp(predict(cox, study, "lp")))
  survival <- predict(cox, study, "survival", at = c(1, 3))
  expect_identical(colnames(survival), c("1", "3"))
  expect_true(all(survival[, 1] > survival[, 2]))
  expect_identical(ncol(plot(cox)), 3L)
  expect_error(predict(cox, study, "survival"), "`at`")
  expect_error(predict(fitted), "`newdata`")
})

test_that("errors and warnings are R's, and name its arguments", {
  refused <- function(message, ...) expect_error(alb(study, "cognition", ...), message, class = "alb_input_error")
  refused("no option 'sed'. Did you mean 'seed'", sed = 1)
  refused("'poisson' for `family`", family = "poisson")
  refused("probit link", family = stats::binomial("probit"))
  refused("'small' for `lambda`", lambda = "small")
  refused("`folds` cannot be NA", folds = NA)
  refused("`blocks`", blocks = list(a = "nothing*"))
  expect_error(alb(unname(study), "cognition"), "frame 1 has no name")
  expect_error(alb("csf.csv", "cognition"), "`data` must be")
  fit <- alb(study, "cognition", adjust = "scanner")
  study$mri$scanner[1] <- "Z"
  expect_warning(predict(fit, study), "party 'mri'.*scanner", class = "alb_warning")
})

test_that("a panic is an error", {
  expect_error(call_library("panic"), "panicked", class = "alb_error")
  expect_identical(coef(alb(study, "cognition")), coef(fitted))
})

test_that("a long fit shows progress, and stops on an interrupt", {
  set.seed(1)
  x <- matrix(stats::rnorm(9e6), 1500)
  sent <- NULL
  interrupt_soon <- function(line) {
    if (is.null(sent)) system(paste("(sleep 0.3; kill -INT", Sys.getpid(), ")"), wait = FALSE)
    sent <<- sent %||% list(line = conditionMessage(line), time = Sys.time())
    invokeRestart("muffleMessage")
  }
  ended <- tryCatch(
    withCallingHandlers(
      alb(x, x[, 1] + stats::rnorm(1500), blocks = list(a = 1:3000), infer = "all", folds = 20, threads = 1),
      message = interrupt_soon
    ),
    interrupt = function(condition) "interrupted"
  )
  expect_identical(ended, "interrupted")
  expect_match(sent$line, "% after")
  expect_lt(difftime(Sys.time(), sent$time, units = "secs"), 10)
  expect_lt(system.time(Sys.sleep(0.5))[["user.self"]], 0.1)
})

test_that("results survive frequent collections of garbage", {
  frame <- study$csf[1:60, 1:3]
  expected <- alb(frame, "cognition")
  request <- list(
    command = "fit", frames = list(frame(frame, "")), options = list(response = "cognition"),
    saved = list(files = list(), keys = character()), operand = "", terminal = FALSE
  )
  gctorture2(20)
  answer <- .Call(C_run, request, identity)
  gctorture2(0)
  expect_identical(answer$details$fit, expected$details$fit)
  expect_identical(list2DF(answer$tables$coefficients), expected$coefficients)
})
