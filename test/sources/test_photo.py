import numpy as np
import pytest
from helpers import colourless, iou
from PIL import Image
from staged_scenes import BLUE, GREEN, can, packet, table_with

from fs_pcseg_ros import InputError
from fs_pcseg_ros.io.photos import read_mask, read_photo
from fs_pcseg_ros.sources import teach_photo


@pytest.fixture(scope="module")
def shot():
    """A photo of a red can beside a packet, and the can's mask."""
    scene = table_with(can(0, 0), packet(0.15, 0.05, GREEN))
    return scene.cloud.rgb, scene.instance == 2


@pytest.fixture(scope="module")
def shelf():
    """That can as instance 2, beside a blue one and a red one of twice the size."""
    return table_with(can(-0.15, -0.05), can(0, 0.1, BLUE), can(0.2, 0, height=0.24, width=0.14), seed=1)


def test_a_photo_of_known_size_finds_that_product_and_needs_colour(segmenter, shot, shelf, caplog):
    image, mask = shot
    teach_photo(segmenter, "red can", image, mask=mask, size=0.135, specific=True)
    assert iou(segmenter.segment(shelf.cloud).mask("red can"), shelf.instance == 2) > 0.8
    assert "no colour" not in caplog.text
    for _ in range(2):
        assert not segmenter.segment(colourless(shelf)).labels.any()
    assert caplog.text.count("no colour") == 1 and "'red can'" in caplog.text


def test_a_large_cut_out_of_unknown_size_finds_its_kind_at_any_size(segmenter, shot, shelf):
    cut_out = Image.fromarray(np.dstack([shot[0], 255 * shot[1].astype(np.uint8)]))
    teach_photo(segmenter, "can", cut_out.crop(cut_out.getbbox()).resize((700, 1100)))
    found = segmenter.segment(shelf.cloud).mask("can")
    assert iou(found & (shelf.instance != 3), np.isin(shelf.instance, (2, 4))) > 0.8


def test_a_photo_leaves_what_shape_alone_finds_as_it_was(segmenter, shot, shelf):
    segmenter.teach("can", colourless(shelf), mask=shelf.instance == 2)
    before = segmenter.segment(colourless(shelf)).mask("can")
    rows, columns = np.nonzero(shot[1])
    rectangle = columns.min() - 3, rows.min() - 3, np.ptp(columns) + 7, np.ptp(rows) + 7
    example = teach_photo(segmenter, "can", shot[0], rectangle=rectangle)
    assert iou(example.mask[::2, ::2], shot[1]) > 0.75 > shot[1].sum() / np.prod(rectangle[2:])
    assert iou(segmenter.segment(colourless(shelf)).mask("can"), before) > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "needs a mask or a rectangle"),
        ({"mask": np.ones((320, 240))}, "320 x 240 pixels, and the mask has 240 x 320.*EXIF"),
        ({"mask": np.zeros((240, 320))}, "only 0 pixels"),
        ({"rectangle": (300, 0, 50, 50)}, "must lie within"),
        ({"rectangle": (0, 0, 50, 50), "size": 120}, "in metres"),
    ],
)
def test_a_bad_selection_is_refused_with_its_cause(segmenter, shot, arguments, cause):
    with pytest.raises(InputError, match=cause):
        teach_photo(segmenter, "can", shot[0], **arguments)
    assert not segmenter.list_supports()


def test_files_are_read_as_a_viewer_shows_them(shot, tmp_path):
    image, mask = shot
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(image)).save(tmp_path / "photo.png", exif=exif)
    assert (read_photo(tmp_path / "photo.png")[..., :3] == image).all()
    transparent = np.dstack([0 * image, 255 * mask.astype(np.uint8)])
    for pixels in (mask, mask.astype(np.uint8), 1000 * mask.astype(np.uint16), transparent):
        Image.fromarray(pixels).save(tmp_path / "mask.png")
        assert (read_mask(tmp_path / "mask.png") == mask).all()
