# One replicate of Zhao et al. 2012 with ranger. Arguments: a file of bytes (the disease, the
# structure SNPs, then 100 tested SNPs) and the number of samples. Prints each step's CPU seconds.
arguments <- commandArgs(trailingOnly = TRUE)
bytes <- readBin(arguments[1], "integer", file.size(arguments[1]), size = 1)
columns <- matrix(bytes, as.integer(arguments[2]))
tested <- ncol(columns) - 99:0
seconds <- function(step) sum(system.time(step)[1:2])
invisible(loadNamespace("ranger"))

correction <- seconds({
  markers <- columns[, -c(1, tested)]
  frequency <- (1 + colSums(markers)) / (2 + 2 * nrow(markers))
  standardised <- scale(markers, scale = sqrt(frequency * (1 - frequency)))
  axes <- eigen(tcrossprod(standardised), symmetric = TRUE)$vectors[, 1:10]
  adjusted <- as.data.frame(qr.resid(qr(cbind(1, axes)), columns[, c(1, tested)]))
})
forest <- seconds(ranger::ranger(
  x = adjusted[, -1], y = adjusted[, 1], num.trees = 1000, mtry = 10, importance = "permutation",
  scale.permutation.importance = TRUE, num.threads = 1, seed = 1, verbose = FALSE
))
cat(correction, forest)
