"""Every page of a TIFF or PDF scan is a picture, with a path of its own."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdfium2
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image

from gpucontour.data.manifest import write_manifest
from gpucontour.data.pictures import pixel_count, read_picture
from gpucontour.data.runfile import read_run, run_lines
from gpucontour.data.sources import read_dataset, read_inputs
from gpucontour.data.survey import identical_pictures
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.errors import UnreadablePictureError

PAGES = [draw_leaf(species, 0, 96)[: 90 - 7 * number] for number, species in enumerate(SPECIES[:3])]


def write_scan(path, pages=PAGES, dpi=(300, 300)):
    path.parent.mkdir(exist_ok=True)
    first, *others = map(Image.fromarray, pages)
    options = {"quality": 100, "subsampling": 0} if path.suffix == ".pdf" else {}
    first.save(path, save_all=True, append_images=others, dpi=dpi, **options)
    return path


def assert_shows(source, pixels):
    found = read_picture(source).pixels
    assert found.shape == pixels.shape and np.abs(found.astype(int) - pixels).mean() < 1


def names(dataset):
    return [sample.path.name for sample in dataset.samples]


@pytest.fixture(params=["tif", "pdf"])
def scan(request, tmp_path):
    return write_scan(tmp_path / "oak" / f"my scan.{request.param}")


def test_each_page_has_its_own_pixels(scan):
    for number, pixels in enumerate(PAGES, 1):
        assert_shows(f"{scan}#{number}", pixels)
        assert pixel_count(f"{scan}#{number}") == pixels.size // 3
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(assert_shows, [f"{scan}#2"] * 40, [PAGES[1]] * 40))


@pytest.mark.parametrize(("page", "cause"), [("", r"3 pages.*scan\.\w+#1"), ("#4", "file has 3"), ("#0", "from 1")])
def test_one_picture_needs_one_page(scan, page, cause):
    with pytest.raises(UnreadablePictureError, match=cause):
        read_picture(f"{scan}{page}")


def test_every_layout_lists_every_page(scan, tmp_path):
    (tmp_path / "list.csv").write_text(f"path,label,plant\noak/{scan.name},oak,7\n")
    every = [scan.name, f"{scan.name}#2", f"{scan.name}#3"]
    for data in (tmp_path, tmp_path / "list.csv"):
        dataset = read_dataset([data], min_classes=1, plant_from=r"my (.*)\.\w+$")
        assert names(dataset) == every
        assert len({(sample.label, sample.plant) for sample in dataset.samples}) == 1
    assert names(read_inputs([scan])) == every
    assert names(read_inputs([scan.with_name(every[1])])) == every[1:2]


def test_a_list_that_names_pages_gets_only_those(scan, tmp_path):
    (manifest := tmp_path / "list.csv").write_text(f"path,label\noak/{scan.name},a\noak\\{scan.name}#3,b\n")
    dataset = read_dataset([manifest])
    assert names(dataset) == [scan.name, f"{scan.name}#3"]
    write_manifest(manifest, dataset.samples[:1])
    assert names(read_inputs([manifest])) == [f"{scan.name}#1"]


def test_pages_in_run_files_and_among_identical_files(scan, tmp_path):
    scan.with_stem("twin").write_bytes(scan.read_bytes())
    samples = read_inputs([scan.parent]).samples
    assert identical_pictures(samples) == [[samples[page], samples[page + 3]] for page in range(3)]
    (tmp_path / "run").write_text("\n".join(run_lines([(samples[1].path, [("Acer opalus", 1)])])))
    assert read_run(tmp_path / "run") == {f"{scan.name}#2": {"Acer opalus": 1}}


def test_a_file_may_really_have_such_a_name(scan):
    Image.fromarray(PAGES[0]).save(f"{scan}#2", "PNG")
    assert_shows(f"{scan}#2", PAGES[0])


def test_a_misnamed_file_of_pages_loses_none_in_silence(scan):
    with pytest.raises(UnreadablePictureError, match="3 pages"):
        read_picture(scan.rename(scan.with_suffix(".jpg")), listed=True)


def test_the_pages_that_a_truncated_tiff_lost_are_reported(tmp_path):
    with tifffile.TiffFile(path := write_scan(tmp_path / "a.tif")) as tiff:
        second = tiff.pages[1].offset
    path.write_bytes(path.read_bytes()[:second])
    assert names(read_inputs([path])) == ["a.tif", "a.tif#2"]
    assert_shows(f"{path}#1", PAGES[0])
    with pytest.raises(UnreadablePictureError, match="#2: the file is truncated"):
        read_picture(f"{path}#2")


def test_previews_are_no_pages(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        for pixels in PAGES[:2]:
            tiff.write(pixels)
            tiff.write(pixels[::8, ::8], subfiletype=1)
    assert names(read_inputs([path])) == ["a.tif", "a.tif#2"]
    assert_shows(f"{path}#2", PAGES[1])


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_imagejs_channels_are_one_picture(tmp_path, depth):
    times = np.stack([PAGES[0], PAGES[0][::-1]])
    stored = np.rint(np.moveaxis(times, 3, 1) * (1 if depth is np.uint8 else 4095 / 255)).astype(depth)
    tifffile.imwrite(path := tmp_path / "a.tif", stored, imagej=True, metadata={"axes": "TCYX", "mode": "composite"})
    assert names(read_inputs([path])) == ["a.tif", "a.tif#2"]
    assert np.array_equal(read_picture(f"{path}#2").pixels, times[1])


def test_imagejs_channels_keep_their_colours(tmp_path):
    tables = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in np.eye(3)[::-1]]
    metadata = {"axes": "CYX", "mode": "composite", "LUTs": tables}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(PAGES[0], 2, 0), imagej=True, metadata=metadata)
    assert np.array_equal(read_picture(tmp_path / "a.tif").pixels, PAGES[0][..., ::-1])


def test_a_pdf_is_read_as_it_is_shown(tmp_path):
    with pypdfium2.PdfDocument(write_scan(tmp_path / "a.pdf", PAGES[:1])) as document:
        document[0].set_rotation(90)
        document.save(tmp_path / "turned.pdf")
    assert_shows(tmp_path / "turned.pdf", np.rot90(PAGES[0], -1))
    tall = write_scan(tmp_path / "tall.pdf", [PAGES[0].repeat(2, axis=0)], dpi=(100, 200))
    assert_shows(tall, PAGES[0])


def test_a_scan_within_a_form_keeps_its_resolution(tmp_path):
    with pypdfium2.PdfDocument(write_scan(tmp_path / "a.pdf", PAGES[:1])) as scan, pypdfium2.PdfDocument.new() as outer:
        form = scan.page_as_xobject(0, outer).as_pageobject()
        form.transform(pypdfium2.PdfMatrix().scale(3, 3))
        page = outer.new_page(*(3 * side for side in scan[0].get_size()))
        page.insert_obj(form)
        page.gen_content()
        outer.save(tmp_path / "outer.pdf")
    assert read_picture(tmp_path / "outer.pdf").full_shape == PAGES[0].shape[:2]


def test_a_paper_among_the_pictures_is_named_and_not_learnt(scan):
    figure = Figure()
    figure.add_axes((0.1, 0.1, 0.3, 0.3), title="A leaf").imshow(PAGES[0])
    figure.savefig(paper := scan.with_name("paper.pdf"))
    dataset = read_inputs([scan.parent])
    assert len(dataset.samples) == 3 and "paper.pdf was left out: a PDF of text" in dataset.notes[0]
    with pytest.raises(UnreadablePictureError, match="not a scan"):
        read_picture(paper)


def test_a_damaged_pdf_is_listed_and_never_padded(tmp_path):
    whole = write_scan(path := tmp_path / "a.pdf", PAGES[:1]).read_bytes()
    middle = len(whole) // 2
    for data in (whole[:middle], whole[:middle] + b"\xff\xd9" + whole[middle + 2 :]):
        path.write_bytes(data)
        assert names(read_inputs([tmp_path])) == ["a.pdf"]
        with pytest.raises(UnreadablePictureError, match=r"a\.pdf: truncated or damaged"):
            read_picture(path)
