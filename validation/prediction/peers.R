# Held-out predictions of rrBLUP's GBLUP and BGLR's BayesB, then the CPU seconds that each took.
# Rscript peers.R FOLDER, where FOLDER has table.tsv (value, fold) and calls.bin (float64).
# The fold -1 is never held out.
suppressPackageStartupMessages({ library(rrBLUP); library(BGLR) })
setwd(commandArgs(trailingOnly = TRUE)[1])
table <- read.delim("table.tsv")
calls <- matrix(readBin("calls.bin", "double", file.size("calls.bin") / 8), nrow(table))
calls <- scale(calls, scale = FALSE)
kinship <- tcrossprod(calls) / sum(apply(calls, 2, var))
set.seed(1)

gblup <- function(train) {
  fit <- mixed.solve(table$value[train], K = kinship[train, train], return.Hinv = TRUE)
  mean <- as.numeric(fit$beta)
  mean + kinship[!train, train] %*% fit$Hinv %*% (table$value[train] - mean)
}

bayesb <- function(train) {
  terms <- list(list(X = calls[train, ], model = "BayesB"))
  fit <- BGLR(table$value[train], ETA = terms, nIter = 1500, burnIn = 500, verbose = FALSE)
  fit$mu + calls[!train, ] %*% fit$ETA[[1]]$b
}

held_out <- function(method) {
  predictions <- numeric(nrow(table))
  time <- system.time(for (fold in setdiff(table$fold, -1)) {
    predictions[table$fold == fold] <- method(table$fold != fold)
  })
  c(predictions, time[["user.self"]] + time[["sys.self"]])
}

write.table(data.frame(GBLUP = held_out(gblup), BayesB = held_out(bayesb)), "out.tsv",
            sep = "\t", row.names = FALSE)
