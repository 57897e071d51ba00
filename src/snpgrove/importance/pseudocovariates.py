"""The correction of importances for allele frequency (Walters et al. 2012, 2.3)."""

import numpy as np

from snpgrove.numerics.arrays import Array, Floats

FREQUENCIES = np.arange(10, 501) / 1000
# A standard deviation from fewer importances than this is mostly noise.
FEWEST_DRAWS = 20


def draw_pseudocovariates(n_samples: int, rng: np.random.Generator) -> Array:
    """One Binomial(2, m) variant for each of FREQUENCIES, as int8 (frequencies, samples)."""
    uniform = rng.random((len(FREQUENCIES), n_samples), np.float32)
    frequency = FREQUENCIES[:, None].astype(np.float32)
    return (uniform < 1 - (1 - frequency) ** 2).view(np.int8) + (uniform < frequency**2)


def corrected_scores(
    importance: Floats, minor_frequency: Floats, pseudocovariate_importances: Floats
) -> Floats:
    """Importances less the pseudocovariates' loess curve, over the nearest one's deviation.

    `pseudocovariate_importances` is (subsets, frequencies). A variant outside the range of
    FREQUENCIES is treated as at its nearer end, since loess cannot extrapolate.
    """
    null = np.asarray(pseudocovariate_importances, np.float64)
    expected = np.interp(minor_frequency, FREQUENCIES, _loess_curve(null.mean(axis=0)))
    deviations = _deviations(null)
    # Boosting may never pick a rare pseudocovariate. The nearest one that varied stands in for it.
    varied = deviations > 0
    if not varied.any():
        return importance - expected
    frequencies = FREQUENCIES[varied]
    nearest = np.searchsorted((frequencies[:-1] + frequencies[1:]) / 2, minor_frequency)
    return (importance - expected) / deviations[varied][nearest]


def _loess_curve(means: Floats) -> Floats:
    """The fit at each of FREQUENCIES, with R's defaults: span 0.75, degree 2."""
    from skmisc.loess import loess

    model = loess(FREQUENCIES, means, span=0.75, degree=2)
    model.fit()
    return np.array(model.outputs.fitted_values)


def _deviations(null: Floats) -> Floats:
    """Each pseudocovariate's deviation across subsets; with few subsets, its neighbours' too."""
    pooled = -(-FEWEST_DRAWS // len(null))
    windows = np.lib.stride_tricks.sliding_window_view(null, pooled, axis=1)
    deviations = windows.std(axis=(0, 2), ddof=1)
    # Equal values can leave a deviation of rounding error, which must count as none.
    deviations[np.ptp(windows, axis=(0, 2)) == 0] = 0
    return np.pad(deviations, (pooled // 2, (pooled - 1) // 2), mode="edge")
