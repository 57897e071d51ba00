"""The paper's results, from 250 replicates, in the order of our tables' rows."""

# Kruskal-Wallis chi-squares: MAF at r = 0, 0.3 and 0.6, then LD at each of the five frequencies.
TABLE_1 = {
    "RF Gini": (962.4, 1008.6, 1074.4, 342.8, 195.7, 162.0, 596.0, 75.2),
    "RF MDA": (2.1, 3.5, 3.5, 21.2, 5.4, 1.8, 26.3, 0.9),
    "GBM": (148.0, 222.6, 206.1, 2.8, 3.1, 9.3, 52.4, 0.1),
    "GBM + subsets": (381.7, 399.7, 355.1, 0.5, 6.4, 0.2, 1.6, 2.7),
    "GBM + PCVs": (18.5, 8.8, 22.7, 0.1, 0.7, 0.7, 1.1, 2.7),
}
# Friedman chi-squares: MAF at r = 0.9, 0.5 and 0, then LD at frequencies 0.1, 0.3 and 0.5.
TABLE_2 = {
    "RF Gini": (11.9, 13.8, 14.6, 17.6, 32.0, 12.7),
    "RF MDA": (7.0, 7.0, 13.3, 1.0, 0.5, 5.0),
    "GBM": (1.7, 7.9, 1.1, 17.7, 17.7, 19.6),
    "GBM + subsets": (0.6, 2.3, 1.5, 1.4, 6.5, 0.3),
    "GBM + PCVs": (21.5, 21.8, 44.2, 0.5, 0.7, 4.5),
}
# Detection rates: a row for each frequency, and r = 0.9, 0.5 and 0 across.
TABLE_3 = {
    "GBM": ((0.79, 0.86, 0.89), (0.80, 0.82, 0.88), (0.78, 0.83, 0.85)),
    "GBM + subsets": ((0.88, 0.90, 0.85), (0.88, 0.89, 0.87), (0.87, 0.86, 0.84)),
    "GBM + PCVs": ((0.88, 0.92, 0.87), (0.83, 0.81, 0.86), (0.84, 0.82, 0.77)),
    "Trend test": ((0.90, 0.92, 0.94), (0.92, 0.92, 0.90), (0.90, 0.93, 0.94)),
}
