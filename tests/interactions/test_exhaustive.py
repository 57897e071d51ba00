"""The screen of all pairs on bits, against the same scores from floats."""

import numpy as np
import pytest

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource
from snpgrove.interactions.exhaustive import all_pairs
from snpgrove.interactions.exhaustive.looks import first_look, second_look, side_by_side, summaries
from snpgrove.interactions.exhaustive.words import Words, pack
from tests.small_cohorts import null_model, strangers


def slow_codings(calls):
    """(variants, 2, samples): count and dominance, uncorrelated and at variance 1."""
    designs = np.stack([np.ones(calls.shape), calls, calls == 1], axis=2)
    return np.linalg.qr(designs)[0].mT[:, 1:] * np.sqrt(calls.shape[1])


def each_sample(words, n_samples, count=None):
    """The weight of each sample's word, among the first words."""
    weights = np.zeros(n_samples + 1)
    weights[words.slots[:count]] = words.weights[:count, None]
    return weights[:-1]


@pytest.fixture(params=[333, 1500])
def packed(request, stream):
    calls = strangers(stream, request.param, 37, least=0.35)
    words = Words.of(stream.standard_exponential(request.param))
    return calls, words, pack(ArraySource(calls), np.arange(37), words)


def test_words_keep_the_residual_and_the_first_keep_most(stream):
    residual = stream.standard_normal(2000)
    words = Words.of(residual)
    assert np.corrcoef(each_sample(words, 2000), residual)[0, 1] > 0.995
    early = each_sample(words, 2000, words.n_early)
    assert np.corrcoef(early, residual)[0, 1] ** 2 == pytest.approx(words.early_share, abs=0.01)
    assert words.early_share >= 0.7
    assert np.mean(early != 0) < 0.3


def test_the_first_look_passes_what_its_slow_twin_does(packed, stream):
    calls, words, rows = packed
    codings, weights = slow_codings(calls), each_sample(words, calls.shape[1], words.n_early)
    squares = np.einsum("ais,bjs,s->abij", codings, codings, weights) ** 2
    penalties, limits = stream.random(37), np.array([1.5, 5], np.float32)
    raised = limits[:, None, None] + penalties + penalties[:, None]
    expected = (squares[..., 0, 0] > raised[0]) | (squares.sum(axis=(2, 3)) > raised[1])
    bits, summary = (
        rows.bits[..., : words.n_early].reshape(37, -1),
        summaries(rows, words, penalties),
    )
    columns, room = (side_by_side(bits), side_by_side(summary)), np.empty((2000, 2), np.int32)
    count = first_look(bits, summary, columns, words.weights[: words.n_early], limits, 0, room)
    assert expected.sum() > 50
    assert sorted(room[:count].tolist()) == np.argwhere(expected).tolist()


def test_the_second_look_matches_its_slow_twin(packed):
    calls, words, rows = packed
    codings, weights = slow_codings(calls), each_sample(words, calls.shape[1])
    pairs = np.argwhere(np.tri(37, k=-1)).astype(np.int32)
    columns = codings[pairs[:, 0], :, None] * codings[pairs[:, 1], None]
    variances = np.maximum(np.mean(columns**2, axis=3), columns**2 @ weights**2)
    expected = (columns @ weights) ** 2 / variances
    np.testing.assert_allclose(second_look(rows, rows, pairs, words), expected, 1e-3, 1e-4)


def test_dosages_are_rounded_and_gaps_take_the_mean(packed, stream):
    calls, words, _ = packed
    is_missing = stream.random(calls.shape) < 0.1
    means = np.ma.array(calls, mask=is_missing).mean(axis=1, keepdims=True).data
    filled = np.where(is_missing, np.floor(means + 0.5), calls).astype(np.int8)
    blurred = calls + 0.3 * (calls == 0) * stream.permuted(calls == 2, axis=1)
    forms = filled, np.where(is_missing, -1, calls), blurred.astype(np.float32), calls
    bits = [pack(ArraySource(form), np.arange(37), words).bits for form in forms]
    np.testing.assert_array_equal(bits[0], bits[1])
    np.testing.assert_array_equal(bits[2], bits[3])


def test_tiles_and_strips_do_not_change_what_passes(stream, monkeypatch):
    calls = strangers(stream, 800, 300, least=0.3)
    codes = calls - calls.mean(axis=1, keepdims=True)
    planted = [(0, 299), (63, 64), (130, 190)]
    values = sum(codes[one] * codes[other] for one, other in planted) + stream.standard_normal(800)
    null, variants = null_model(calls, values, structure="none"), np.arange(300)
    whole = all_pairs.screen_all_pairs(null, variants, 0.05, Runner())
    monkeypatch.setattr(all_pairs, "LONGEST_SIDE", 100)
    monkeypatch.setattr(all_pairs, "STRIP", 32)
    tiled = all_pairs.screen_all_pairs(null, variants, 0.05, Runner(2))
    assert set(map(tuple, whole.pairs[:3].tolist())) == set(planted)
    np.testing.assert_array_equal(whole.pairs, tiled.pairs)
