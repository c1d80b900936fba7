# Times phylolm on the jobs in a CSV file: tree, data, model, upper (a bound, or NA), seconds.
# Prints each job's time per fit and log-likelihood.
suppressMessages(library(phylolm))
jobs <- read.csv(commandArgs(trailingOnly = TRUE)[1])

fit_once <- function(job, data, tree) {
  upper <- if (is.na(job$upper)) NULL else job$upper
  suppressWarnings(phylolm(y ~ x, data, tree, model = job$model, upper.bound = upper))
}

warm <- ape::rcoal(20)
for (model in unique(jobs$model)) {
  data <- data.frame(x = rnorm(20), y = rnorm(20), row.names = warm$tip.label)
  for (i in 1:3) fit_once(list(model = model, upper = NA), data, warm)
}

cat("seconds,llf\n")
for (i in seq_len(nrow(jobs))) {
  job <- jobs[i, ]
  tree <- ape::read.tree(job$tree)
  data <- read.csv(job$data, row.names = 1)
  times <- c()
  repeat {
    start <- Sys.time()
    llf <- tryCatch(fit_once(job, data, tree)$logLik, error = function(e) NA)
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    if (sum(times) >= job$seconds) break
  }
  cat(sprintf("%.9f,%.9f\n", median(times), llf))
}
