import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import minimize

from pipelines.errors import BadInput
from pipelines.ratio import KLIEP, ULSIF, kliep, ulsif
from pipelines.ratio.estimator import kernel

every_estimator = pytest.mark.parametrize("estimator", [ULSIF, KLIEP])


def samples(references=200, recents=200, seed=0, columns=3):
    random = np.random.default_rng(seed)
    return random.normal(size=(references, columns)), random.normal(size=(recents, columns))


def kernels(rows, centres, sigma):
    return kernel(((rows[:, None] - centres) ** 2).sum(axis=2), sigma)


def brute_force(reference, recent, penalty):
    losses = []
    for row in range(min(len(reference), len(recent))):
        rest = np.delete(recent, row, 0)
        system = rest.T @ rest / len(rest) + penalty * np.eye(rest.shape[1])
        alpha = np.linalg.solve(system, np.delete(reference, row, 0).mean(axis=0)).clip(0)
        losses.append((recent[row] @ alpha) ** 2 / 2 - reference[row] @ alpha)
    return np.mean(losses)


@given(st.integers(5, 40), st.integers(5, 40), st.integers(0, 99), st.sampled_from([0.3, 1.0, 5.0]))
def test_closed_form_equals_leaving_each_row_out(references, recents, seed, sigma):
    reference, recent = samples(references, recents, seed)
    both = kernels(reference, reference[:12], sigma), kernels(recent + 0.3, reference[:12], sigma)
    for penalty in (0.001, 0.1, 10):
        problem = ulsif.LeastSquares(*both)
        assert problem.leave_one_out(penalty) == pytest.approx(brute_force(*both, penalty))
        assert problem.bound(penalty) <= problem.loss(penalty) + 1e-12


@given(st.integers(10, 60), st.integers(10, 60), st.integers(0, 99), st.integers(1, 6), st.floats(0, 3))
@example(300, 270, 0, 3, 2)
def test_selection_picks_what_brute_force_picks(references, recents, seed, columns, shift):
    reference, recent = samples(references, recents, seed, columns)
    recent[::4] += shift
    sigmas, penalties = (0.5, 1, 2, 4), (0.001, 0.03, 1)
    fitted = ULSIF(sigmas, penalties, max_centres=20).fit(reference, recent)
    random = np.random.default_rng(0)
    shuffled = random.permutation(reference), random.permutation(recent)
    losses = {
        (sigma, penalty): brute_force(*(kernels(rows, fitted.centres, sigma) for rows in shuffled), penalty)
        for sigma in sigmas
        for penalty in penalties
    }
    assert (fitted.sigma, fitted.penalty) == min(losses, key=losses.get)


def test_kliep_reaches_the_constrained_optimum():
    reference, recent = samples(80, 80)
    on_reference, on_recent = (
        kernels(reference, reference[:8], 1.5),
        kernels(recent + 0.5, reference[:8], 1.5),
    )
    best = minimize(
        lambda alpha: -np.log(on_reference @ alpha).mean(),
        np.ones(8),
        bounds=[(1e-9, None)] * 8,
        constraints={"type": "eq", "fun": lambda alpha: (on_recent @ alpha).mean() - 1},
    )
    alpha = kliep.weights(on_reference, on_recent)
    assert (on_recent @ alpha).mean() == pytest.approx(1)
    assert np.log(on_reference @ alpha).mean() == pytest.approx(-best.fun, abs=2e-3)


@every_estimator
def test_outliers_score_highest(estimator):
    reference, recent = samples()
    recent[:5] += 6
    assert set(np.argsort(estimator().fit(reference, recent).score(recent))[-5:]) == set(range(5))


@every_estimator
def test_the_ratio_follows_the_true_one(estimator):
    random = np.random.default_rng(1)
    fitted = estimator().fit(random.normal(0, 1, 1500), random.normal(0, 2, 1500))
    at = np.linspace(-1.5, 1.5, 7)
    assert np.abs(fitted.ratio(at) - 2 * np.exp(-3 * at**2 / 8)).mean() < 0.2


@every_estimator
def test_the_same_data_twice_gives_the_same_scores(estimator):
    reference, recent = samples()
    first, second = (estimator().fit(reference, recent).score(recent) for _ in range(2))
    assert np.array_equal(first, second)


@every_estimator
@pytest.mark.parametrize("recent", [np.zeros((30, 2)), np.eye(30, 2)])
def test_identical_reference_rows_give_ordered_scores(estimator, recent):
    scores = estimator().fit(np.zeros((50, 2)), recent).score([[0, 0], [1, 0], [1e3, 0], [1e6, 0]])
    assert np.isfinite(scores).all() and (np.diff(scores) > 0).all()


@every_estimator
def test_units_and_origin_do_not_matter(estimator):
    reference, recent = samples()
    plain = estimator().fit(reference, recent).score(recent)
    moved = estimator().fit(reference * 1e3 + 1e9, recent * 1e3 + 1e9).score(recent * 1e3 + 1e9)
    assert moved == pytest.approx(plain, abs=1e-3)


@every_estimator
def test_divergence_tells_a_moved_population(estimator):
    reference, recent = samples(400, 400)
    assert abs(estimator().fit(reference, recent).divergence(reference, recent)) < 0.1
    recent[:133] += 8
    assert estimator().fit(reference, recent).divergence(reference, recent) == pytest.approx(0.25, abs=0.1)


@pytest.mark.parametrize("setting", ["sigmas", "penalties"])
@pytest.mark.parametrize("values", [[], [1, 0], [1, np.nan]])
def test_bad_grids_are_refused(setting, values):
    with pytest.raises(BadInput, match="above zero"):
        ULSIF(**{setting: values})


@every_estimator
@pytest.mark.parametrize(
    ("recent", "cause"),
    [([[np.nan] * 3] * 5, "NaN"), (np.zeros((5, 2)), "columns"), ([], "at least 2"), ([["a"]], "numbers")],
)
def test_bad_samples_are_refused(estimator, recent, cause):
    with pytest.raises(BadInput, match=cause):
        estimator().fit(np.zeros((5, 3)), recent)
