# Rscript signals_peers.R susie|qtl FOLDER: reads what validation/signals.py wrote there.
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[2])

if (arguments[1] == "susie") {
  jobs <- read.delim("jobs.tsv")
  rows <- list(data.frame(job = integer(), set = integer(), member = integer()))
  for (job in seq_len(nrow(jobs))) {
    size <- jobs$variants[job]
    numbers <- readBin(sprintf("%d.bin", job - 1), "double", (size + 1)^2)
    products <- matrix(numbers, size + 1)
    fit <- suppressWarnings(suppressMessages(susieR::susie_suff_stat(
      XtX = products[-1, -1], Xty = products[-1, 1], yty = products[1, 1], n = jobs$samples[job]
    )))
    for (set in seq_along(fit$sets$cs)) {
      rows[[length(rows) + 1]] <- data.frame(job = job - 1, set, member = fit$sets$cs[[set]] - 1)
    }
  }
} else {
  cross <- qtl::read.cross("csv", file = "cross.csv", genotypes = 0:2, estimate.map = FALSE)
  cross <- qtl::calc.genoprob(qtl::jittermap(cross), step = 0.5, error.prob = 0.002)
  jobs <- read.delim("jobs.tsv")
  rows <- lapply(seq_len(nrow(jobs)), function(job) {
    scan <- qtl::scanone(cross, chr = jobs$chromosome[job], pheno.col = job, method = "hk")
    ends <- range(qtl::bayesint(scan, expandtomarkers = TRUE)$pos)
    data.frame(job = job - 1, start = ends[1], end = ends[2])
  })
}
write.table(do.call(rbind, rows), "found.tsv", sep = "\t", row.names = FALSE)
