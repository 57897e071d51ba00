# Arguments: a file of float64 columns (the outcome, then the features), samples, classes, trees,
# mtry, seed. Prints each feature's scaled permutation importance, then each one's raw importance.
suppressMessages(library(randomForest))
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.list(setNames(as.integer(arguments[-1]), c("samples", "classes", "trees", "mtry", "seed")))
columns <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), numbers$samples)
outcome <- if (numbers$classes) factor(columns[, 1]) else columns[, 1]
set.seed(numbers$seed)
forest <- randomForest(
  columns[, -1], outcome, ntree = numbers$trees, mtry = numbers$mtry, importance = TRUE,
  keep.forest = FALSE
)
cat(importance(forest, type = 1), importance(forest, type = 1, scale = FALSE))
