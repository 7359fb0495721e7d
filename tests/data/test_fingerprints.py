import io

import numpy as np
import pytest
from PIL import Image

from gpucontour.backends.switch import get_backend
from gpucontour.data import copies
from gpucontour.data.copies import find_copies
from gpucontour.data.fingerprints import PERCEPTUAL_BYTES, exact_fingerprint, perceptual_fingerprint
from gpucontour.data.pictures import read_picture
from gpucontour.data.sources import read_inputs
from gpucontour.data.synthetic import SPECIES, draw_leaf
from tests.gpu_host import gpu_on_host

LEAVES = [draw_leaf(species, seed, 200) for species in SPECIES[:2] for seed in range(12)]


def exact(source):
    return exact_fingerprint(read_picture(source))


def perceptual(sources):
    return np.array([perceptual_fingerprint(read_picture(source)) for source in sources])


def copy_of(pixels, scale, quality=75):
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.resize([round(side * scale) for side in image.size]).save(file, "JPEG", quality=quality)
    return Image.open(file)


def test_thin_needles_on_white_all_differ():
    def needle(rows, columns):
        sheet = np.full((256, 256, 3), 255, np.uint8)
        sheet[rows, columns] = 40, 90, 30
        return sheet

    along = np.arange(20, 230)
    needles = [needle(at, along) for at in range(256)] + [needle(along, at) for at in range(256)]
    needles += [needle(along, along), needle(along, along[::-1])]
    assert len(set(map(exact, needles))) == len(needles)


@pytest.mark.parametrize("shape", [(1, 1), (53, 53)])
def test_every_sample_counts(shape):
    pixels = np.zeros((*shape, 3), np.uint8)
    found = {exact(pixels), exact(np.zeros((1, pixels.size // 3 + 1, 3), np.uint8))}
    for index in range(pixels.size):
        changed = pixels.copy()
        changed.flat[index] = 128
        found.add(exact(changed))
    assert len(found) == pixels.size + 2


def test_the_same_pixels_in_another_format_are_identical(tmp_path):
    Image.fromarray(LEAVES[0]).save(tmp_path / "a.tif")
    assert exact(tmp_path / "a.tif") == exact(np.asfortranarray(LEAVES[0]))


def test_stored_fingerprints_go_on_matching():
    rows, columns, channels = np.indices((90, 70, 3))
    pixels = ((rows * rows + 3 * rows * columns + 40 * channels) // 23 % 256).astype(np.uint8)
    assert exact(pixels) == 0xAFEFE43188BA5C18
    assert perceptual([pixels])[0, ::16] == pytest.approx([-11, 0, -16, 65, -5, -4, 45, -6], abs=1)


def test_device_arrays_give_the_hosts_fingerprints():
    stack = np.stack([leaf[:151, :151] for leaf in LEAVES[:2]])
    with gpu_on_host():
        on_device = list(get_backend("gpu").xp.asarray(stack))
        assert list(map(exact, on_device)) == list(map(exact, stack))
        assert np.array_equal(perceptual(on_device), perceptual(stack))


@pytest.mark.parametrize(("scale", "quality"), [(1, 50), (0.75, 75), (0.5, 85), (2.3, 90)])
def test_copies_are_found_and_other_leaves_of_the_species_are_not(scale, quality):
    found = find_copies(perceptual(copy_of(leaf, scale, quality) for leaf in LEAVES), perceptual(LEAVES[::2]))
    assert found[::2].tolist() == list(range(12)) and (found[1::2] == -1).all()


def test_blank_pictures_are_copies_of_nothing():
    prints = perceptual([np.full((50, 70), 255, np.uint8), np.full((1, 1), 9, np.uint8), LEAVES[0]])
    assert find_copies(prints, prints).tolist() == [-1, -1, 2]
    assert find_copies(prints, prints[:0]).tolist() == [-1] * 3 and not len(find_copies(prints[:0], prints))


def test_small_leaves_in_one_heavy_frame_are_not_copies():
    def framed(leaf):
        sheet = np.zeros((300, 300, 3), np.uint8)
        sheet[40:260, 30:200] = 255
        sheet[100:124, 100:124] = Image.fromarray(leaf).resize((24, 24))
        return sheet

    prints = perceptual(map(framed, LEAVES))
    assert (find_copies(prints[::2], prints[1::2]) >= 0).mean() < 0.2
    assert find_copies(prints, prints).tolist() == list(range(len(LEAVES)))


def test_a_few_comparisons_find_a_copy_among_many(monkeypatch):
    random, compared = np.random.default_rng(1), []
    stored = random.integers(-60, 60, (20_000, PERCEPTUAL_BYTES), np.int8)
    candidates = copies._candidates
    monkeypatch.setattr(copies, "_candidates", lambda *both: compared.append(candidates(*both)) or compared[0])
    found = find_copies(stored[:500] + random.integers(-3, 4, (500, PERCEPTUAL_BYTES), np.int8), stored)
    assert (found == np.arange(500)).all() and compared[0].shape[1] < 100


def test_real_leaves(real_data):
    pictures = [read_picture(sample.path).pixels for sample in read_inputs([real_data / "swedish"]).samples[:300]]
    found = find_copies(perceptual(copy_of(pixels, 0.5) for pixels in pictures), perceptual(pictures[::2]))
    assert found[::2].tolist() == list(range(150)) and (found[1::2] == -1).all()
