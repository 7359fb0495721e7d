import numpy as np
import pytest
from pytest import approx

from gpucontour.descriptors.records import Table
from gpucontour.encode import histogram
from gpucontour.encode.codebooks import fit_codebook
from gpucontour.encode.descriptors import Descriptors
from gpucontour.encode.encoder import fit_fisher_encoder, histogram_encoder, parameters_by_table, sample_descriptors
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import settings_for

SETTINGS = settings_for("default", {"blocks": "segments:shape,pairs:place,segments:place", "words": 5})


def random_tables(pictures=3, slots=40):
    rng = np.random.default_rng(0)
    tables = {}
    for table in ("segments", "pairs"):
        ranges = {name: (parameter.low, parameter.high) for name, parameter in PARAMETERS[table].items()}
        values = {name: rng.uniform(*span, (pictures, slots)).astype(np.float32) for name, span in ranges.items()}
        tables[table] = Table(values, rng.random((pictures, slots), np.float32))
    return tables


def described(values, share):
    """From (pictures, parameters, slots)."""
    return Descriptors(values.swapaxes(0, 1), np.arange(values.shape[1], dtype=np.int32), share)


def remade(tables, values=lambda array: array, weight=lambda array: array):
    return {
        name: Table({key: values(array) for key, array in table.values.items()}, weight(table.weight))
        for name, table in tables.items()
    }


@pytest.fixture(params=["histogram", "fisher"])
def encoder(request):
    if request.param == "histogram":
        return histogram_encoder(SETTINGS)
    tables, wanted = random_tables(), parameters_by_table(SETTINGS.encoded_blocks())
    return fit_fisher_encoder(
        SETTINGS, {name: np.concatenate(sample_descriptors(np, tables[name], wanted[name], 50)) for name in wanted}
    )


def test_a_value_is_shared_between_its_two_nearest_bins():
    bins = histogram.Histograms(np.float32([10]), np.float32([28]))
    values, share = np.float32([[[-5, 14.5, 20, 99]]]), np.float32([[0.1, 0.4, 0.3, 0.2]])
    counts = np.array([0.1, 0, 0.3, 0.1, 0, 0.3, 0, 0, 0, 0.2])
    assert bins.encode(np, described(values, share))[0] == approx(counts / np.sqrt(counts + histogram.KNEE), abs=1e-4)


def test_a_codebook_finds_clusters_and_encodes_how_a_picture_departs_from_them():
    rng = np.random.default_rng(0)
    centres = np.float32([[0, 0], [10, 0]])
    samples = (np.repeat(centres, 500, axis=0) + rng.normal(0, [0.3, 0.001], (1000, 2))).astype(np.float32)
    codebook = fit_codebook(samples, np.float32([10, 10]), 2, rng)
    order = codebook.words[:, 0].argsort()
    assert codebook.words[order] == approx(centres, abs=0.05)

    shifts = np.float32([[1, 0], [-1, 0]])
    right, left = codebook.encode(
        np, described((codebook.words[order[1]] + shifts)[..., None], np.ones((2, 1), np.float32))
    )
    right, left = right.reshape(2, -1)[order], left.reshape(2, -1)[order]
    assert right[0] == approx(0, abs=1e-4)
    assert abs(right[1, 0]) > 0.3
    assert left[1] == approx(right[1] * [-1, -1, 1], abs=1e-3)


def test_a_codebook_of_identical_descriptors_is_finite():
    codebook = fit_codebook(np.ones((5, 3), np.float32), np.ones(3, np.float32), 8, np.random.default_rng(0))
    vector = codebook.encode(np, described(np.full((1, 3, 2), 50, np.float32), np.float32([[0.5, 0.5]])))
    assert np.linalg.norm(vector) == approx(1, abs=0.01)


def test_each_block_has_a_length_of_one_and_each_feature_its_own_name(encoder):
    vectors = encoder.encode(np, random_tables())
    assert vectors.dtype == np.float32
    assert vectors.shape[1] == sum(encoder.sizes) == len(set(encoder.feature_names()))
    for block in np.split(vectors, np.cumsum(encoder.sizes)[:-1], axis=1):
        assert np.linalg.norm(block, axis=1) == approx(1, abs=0.02)


def test_order_empty_slots_and_the_scale_of_weights_do_not_matter(encoder):
    tables = random_tables()
    padded = remade(
        tables,
        lambda values: np.pad(values[:, ::-1], ((0, 0), (0, 7)), constant_values=1e3),
        lambda weight: np.pad(30 * weight[:, ::-1], ((0, 0), (0, 7))),
    )
    np.testing.assert_allclose(encoder.encode(np, padded), encoder.encode(np, tables), atol=1e-4)


def test_an_empty_table_gives_zeros(encoder):
    assert not encoder.encode(np, remade(random_tables(), weight=np.zeros_like)).any()


def test_the_descriptors_shares_add_up_to_the_score(encoder):
    tables = random_tables()
    coefficients = np.random.default_rng(1).normal(size=sum(encoder.sizes)).astype(np.float32)
    shares = sum(block.sum(axis=(1, 2)) for block in encoder.attribute(np, tables, coefficients))
    assert shares == approx(encoder.encode(np, tables) @ coefficients, abs=1e-3)


def test_descriptors_are_sampled_in_proportion_to_their_weight():
    table = Table({"length": np.float32([[1, 2, 3, 4]])}, np.float32([[6, 0, 2, 0]]))
    assert sample_descriptors(np, table, ["length"], 8).ravel().tolist() == [1] * 6 + [3] * 2
