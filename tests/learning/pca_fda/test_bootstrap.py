import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bidsapp.learning.pca_fda.bootstrap import Bootstrap, bootstrap
from bidsapp.learning.validation.splits import bootstrap_counts


def plain_fit(X, y, k):
    pca = PCA(k, svd_solver="full").fit(X)
    lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(pca.transform(X), y)
    image = lda.coef_[0] @ pca.components_
    return pca, lda, image / np.linalg.norm(image)


@pytest.mark.parametrize("k", [1, 3, 15])
def test_every_statistic_equals_scikit_learn_and_scipy_on_the_voxels(k):
    rng = np.random.default_rng(k)
    y = np.arange(56) < 24
    X = 10 + rng.normal(size=(56, 6)) @ rng.normal(size=(6, 300)) + 2 * rng.normal(size=(56, 300))
    X[y, :40] -= 1
    counts = bootstrap_counts(y, 8)
    result = bootstrap(X @ X.T, y, counts)
    whole, _, whole_image = plain_fit(X, y, k)
    images = result.discriminants(k) @ X
    np.testing.assert_allclose(images[0], whole_image, atol=1e-8)
    for b, drawn in enumerate(counts):
        rows = np.repeat(np.arange(56), drawn)
        pca, lda, image = plain_fit(X[rows], y[rows], k)
        right = lda.predict(pca.transform(X)) == y
        largest = subspace_angles(whole.components_.T, pca.components_.T).max()
        assert result.training[b, k - 1] == pytest.approx(right[rows].mean())
        assert result.out_of_bag[b, k - 1] == pytest.approx(right[drawn == 0].mean())
        assert result.subspace_angle[b, k - 1] == pytest.approx(np.degrees(largest))
        assert result.fda_angle[b, k - 1] == pytest.approx(np.degrees(np.arccos(image @ whole_image)))
        np.testing.assert_allclose(images[b + 1], image, atol=1e-8)


def test_632_and_632_plus_follow_efron_and_tibshirani():
    # No overfitting; half of the most possible; total, as for a nearest neighbour on noise.
    training, out_of_bag = np.array([[0.8, 0.9, 1.0]]), np.array([[0.8, 0.7, 0.5]])
    unused = np.zeros(0)
    found = Bootstrap(training, out_of_bag, unused, unused, np.full(3, 0.5), unused, unused).accuracies()
    weight = 0.632 / (1 - 0.368 * 0.5)
    np.testing.assert_allclose(found["accuracy_632"], [0.8, 0.7736, 0.684])
    np.testing.assert_allclose(found["accuracy_632_plus"], [0.8, (1 - weight) * 0.9 + weight * 0.7, 0.5])


def test_five_people_a_class_get_as_many_components_as_they_support():
    X, y = np.random.default_rng(0).normal(size=(10, 50)), np.arange(10) < 5
    counts = bootstrap_counts(y, 200)
    result = bootstrap(X @ X.T, y, counts)
    distinct = (counts > 0).sum(axis=1)
    assert result.training.shape[1] == np.median(distinct) - 2
    assert (np.isnan(result.fda_angle[:, 3]) == (distinct < 6)).all()
    assert all(np.isfinite(values).all() for values in result.accuracies().values())
