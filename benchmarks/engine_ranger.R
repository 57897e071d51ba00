# Fit ranger on one thread. Arguments: a file of float32 values (the features sample by sample,
# then the trait), training samples, held-out samples, trees, mtry, importance, an output file.
# Writes the fit's CPU seconds, the held-out predictions and the importances, as float64.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.integer(arguments[2:5])
train <- seq_len(numbers[1])
samples <- numbers[1] + numbers[2]
features <- file.size(arguments[1]) / 4 / samples - 1
input <- file(arguments[1], "rb")
x <- matrix(readBin(input, "double", samples * features, size = 4), samples, byrow = TRUE)
y <- readBin(input, "double", samples, size = 4)
close(input)
colnames(x) <- paste0("x", seq_len(features))
held_out <- x[-train, ]
x <- x[train, ]
invisible(loadNamespace("ranger"))

seconds <- system.time(fit <- ranger::ranger(
  x = x, y = y[train], num.trees = numbers[3], mtry = numbers[4], min.node.size = 1,
  importance = arguments[6], num.threads = 1, seed = 1, verbose = FALSE
))
predictions <- predict(fit, held_out, num.threads = 1)$predictions
writeBin(c(sum(seconds[1:2]), predictions, unname(fit$variable.importance)), arguments[7])
