# Fit ranger and gbm with many seeds. Arguments: a CSV file (features, then `trait` and `case`), the
# number of seeds, mtry, and an output file. Each output row is a model's name, a seed's error, and
# its importances. The first half of the rows are fitted; boosting's error is on the second half.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
train <- seq_len(nrow(data) / 2)
x <- data[, !names(data) %in% c("trait", "case")]

forest <- function(y, importance, seed, scaled = FALSE) {
  # Not ranger's own `seed`: it gives tree i the seed i × seed, so seeds 1 to 20 would share trees.
  set.seed(seed)
  fit <- ranger::ranger(
    x = x[train, ], y = y[train], num.trees = 200, mtry = as.integer(arguments[3]),
    importance = importance, scale.permutation.importance = scaled, num.threads = 1
  )
  c(fit$prediction.error, fit$variable.importance)
}

boosting <- function(y, loss, seed) {
  set.seed(seed)
  fit <- gbm::gbm.fit(
    x[train, ], y[train], distribution = loss, n.trees = 200, shrinkage = 0.02,
    interaction.depth = 2, bag.fraction = 0.5, n.minobsinnode = 10, verbose = FALSE
  )
  error <- mean((predict(fit, x[-train, ], n.trees = 200, type = "response") - y[-train])^2)
  c(error, gbm::relative.influence(fit, n.trees = 200))
}

rows <- lapply(seq_len(as.integer(arguments[2])), function(seed) {
  rbind(
    "regression gain" = forest(data$trait, "impurity", seed),
    "regression permutation" = forest(data$trait, "permutation", seed),
    "regression permutation-scaled" = forest(data$trait, "permutation", seed, TRUE),
    "classification gain" = forest(factor(data$case), "impurity", seed),
    "classification permutation" = forest(factor(data$case), "permutation", seed),
    "boosting gaussian" = boosting(data$trait, "gaussian", seed),
    "boosting bernoulli" = boosting(data$case, "bernoulli", seed)
  )
})
write.table(do.call(rbind, rows), arguments[4], sep = ",", col.names = FALSE)
