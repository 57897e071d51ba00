"""The works that a methods paragraph may cite, by the words that cite them."""

# fmt: off
REFERENCES = {
    "Armitage 1955": "Armitage P (1955). Tests for linear trends in proportions and frequencies. "
        "Biometrics 11:375–386.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
        "discovery rate: a practical and powerful approach to multiple testing. "
        "J R Stat Soc B 57:289–300.",
    "Breiman 2001": "Breiman L (2001). Random forests. Mach Learn 45:5–32.",
    "Devlin and Roeder 1999": "Devlin B, Roeder K (1999). Genomic control for association "
        "studies. Biometrics 55:997–1004.",
    "Dey et al. 2017": "Dey R, Schmidt EM, Abecasis GR, Lee S (2017). A fast and accurate "
        "algorithm to test for binary phenotypes and its application to PheWAS. "
        "Am J Hum Genet 101:37–49.",
    "Friedman 2001": "Friedman JH (2001). Greedy function approximation: a gradient boosting "
        "machine. Ann Statist 29:1189–1232.",
    "Li and Yu 2008": "Li Q, Yu K (2008). Improved correction for population stratification in "
        "genome-wide association studies by identifying hidden population structures. "
        "Genet Epidemiol 32:215–226.",
    "Li et al. 2010": "Li M, Reilly MP, Rader DJ, Wang LS (2010). Correcting population "
        "stratification in genetic association studies using a phylogenetic approach. "
        "Bioinformatics 26:798–806.",
    "Meng et al. 2009": "Meng YA, et al. (2009). Performance of random forest when SNPs are in "
        "linkage disequilibrium. BMC Bioinformatics 10:78.",
    "Patterson et al. 2006": "Patterson N, Price AL, Reich D (2006). Population structure and "
        "eigenanalysis. PLoS Genet 2:e190.",
    "Price et al. 2006": "Price AL, et al. (2006). Principal components analysis corrects for "
        "stratification in genome-wide association studies. Nat Genet 38:904–909.",
    "Sandri and Zuccolotto 2008": "Sandri M, Zuccolotto P (2008). A bias correction algorithm for "
        "the Gini variable importance measure in classification trees. "
        "J Comput Graph Stat 17:611–628.",
    "snpgrove developers": "The snpgrove developers. snpgrove: genome-wide association with "
        "random forests and gradient boosting. Software, version {version}.",
    "Strobl et al. 2008": "Strobl C, et al. (2008). Conditional variable importance for random "
        "forests. BMC Bioinformatics 9:307.",
    "Walters et al. 2012": "Walters R, Laurin C, Lubke GH (2012). An integrated approach to reduce "
        "the impact of minor allele frequency and linkage disequilibrium on variable importance "
        "measures for genome-wide data. Bioinformatics 28:2615–2623.",
    "Yang et al. 2014": "Yang J, Zaitlen NA, Goddard ME, Visscher PM, Price AL (2014). Advantages "
        "and pitfalls in the application of mixed-model association methods. "
        "Nat Genet 46:100–106.",
    "Yu et al. 2006": "Yu J, et al. (2006). A unified mixed-model method for association mapping "
        "that accounts for multiple levels of relatedness. Nat Genet 38:203–208.",
    "Zhao et al. 2012": "Zhao Y, et al. (2012). Correction for population stratification in random "
        "forest analysis. Int J Epidemiol 41:1798–1806.",
}
# fmt: on


def cited_in(text: str, version: str) -> list[str]:
    """`version` is the one that made the results."""
    return [work.format(version=version) for words, work in REFERENCES.items() if words in text]
