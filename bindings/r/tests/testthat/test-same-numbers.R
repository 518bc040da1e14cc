outcomes <- list(
  cognition = list(response = "cognition"),
  diagnosis = list(response = "dementia"),
  onset = list(response = "years", event = "diagnosed")
)

for (outcome in names(outcomes)) {
  test_that(paste("R and the command line agree to the bit on", outcome), {
    local_folder()
    frames <- alb_example(outcome)
    files <- write_frames(frames)
    options <- c(outcomes[[outcome]], infer = "all")
    run("fit", files, paste0("--", names(options), "=", options), "--out=theirs")
    fit <- do.call(alb, c(list(frames), options))
    alb_save(fit, "ours")
    saveRDS(fit, "fit.rds")
    at <- if (outcome == "onset") 2.5
    run("predict", "ours", files[1:2], sprintf("--at=%s", at), "--interval", "--out=predictions.csv")
    for (model in list(fit, alb_load("theirs"), readRDS("fit.rds"))) {
      expect_file(model$coefficients, "theirs/coefficients.csv")
      expect_file(predict(model, frames[1:2], type = "table", interval = TRUE, at = at), "predictions.csv")
    }
  })
}

test_that("they agree on an analysis plan", {
  local_folder()
  run(
    "fit", write_frames(study), "--response=cognition", "--adjust=apoe4,scanner", "--test=pet",
    "--test=abeta42,abeta40", "--reference=scanner=B", "--infer=csf", "--confidence=0.9", "--out=theirs"
  )
  fit <- alb(study, "cognition",
    adjust = c("apoe4", "scanner"), test = list("pet", c("abeta42", "abeta40")), reference = c(scanner = "B"),
    infer = "csf", confidence = 0.9
  )
  expect_identical(nrow(fit$tests), 2L)
  expect_file(fit$tests, "theirs/tests.csv")
  expect_file(fit$paper_table, "theirs/paper-table.csv")
  expect_file(fit$coefficients, "theirs/coefficients.csv")
})

test_that("they agree on a wide frame, with noise", {
  local_folder()
  file <- write_frames(list(data = wide))
  run(
    "fit", file, "--response=cognition", "--block=mri=*_ml,*_mm,scanner", "--block=pet=amyloid_*,tau_*,fdg_*",
    "--noise=0.25", "--noise=pet=0.5", "--noise-keys=keys", "--out=theirs"
  )
  blocks <- list(mri = c("*_ml", "*_mm", "scanner"), pet = names(study$pet)[-(1:2)])
  fit <- alb(wide, "cognition", blocks = blocks, noise = c(0.25, pet = 0.5), noise_keys = "keys")
  expect_file(fit$coefficients, "theirs/coefficients.csv")
  run("predict", "theirs", file, "--noise-keys=keys", "--out=predictions.csv")
  expect_file(predict(fit, wide, type = "table"), "predictions.csv")
})

test_that("sites in R fit and predict with one at the command line", {
  skip_if(Sys.getenv("ALB") == "", "ALB does not name the program")
  local_folder()
  write_frames(study)
  is_free <- function(port) !inherits(try(close(serverSocket(port)), silent = TRUE), "try-error")
  ports <- Filter(is_free, 20000 + Sys.getpid() %% 9000 + 1:20)[1:2]
  keys <- vapply(c("csf", "mri"), alb_site_key, "")
  sites <- sprintf('%s = { key = "%s", address = "127.0.0.1:%d" }', names(keys), keys, ports)
  writeLines(c('publish = "all"', "[fit]", 'response = "cognition"', "[sites]", sites), "study.toml")
  beside <- function(...) {
    words <- c("site", ..., "mri.csv", "--study=study.toml", "--identity=mri", "--noise=0", "--wait=60", "--quiet")
    system2(Sys.getenv("ALB"), words, wait = FALSE)
  }

  beside("check")
  said <- capture_messages(checked <- alb_site_check(study$csf, "study.toml", "csf", noise = 0, wait = 60))
  expect_match(said, "all sites are here", all = FALSE)
  expect_output(print(checked), "This is site 'csf'")
  beside("fit", "--out=results")
  fit <- alb_site_fit(study$csf, "study.toml", "csf", noise = 0, wait = 60, quiet = TRUE)
  pooled <- alb(study[1:2], "cognition")
  expect_identical(coef(fit), coef(pooled))
  for (attempt in 1:600) if (!file.exists("results/summary.json")) Sys.sleep(0.1)
  beside("predict", "--out=predictions.csv", "results")
  predicted <- alb_site_predict(fit, study$csf, "study.toml", "csf", noise = 0, wait = 60, quiet = TRUE)
  expect_identical(predicted$prediction, unname(predict(pooled, study[1:2])[study$csf$participant]))
  expect_error(alb_site_fit(study$csf, "study.toml", "csf"), "with `noise`", class = "alb_input_error")
})
