"""Pictures brought to one size: cropped round the plant and scaled by its radius, or whole and scaled by their area."""

from collections.abc import Sequence

import numpy as np

from gpucontour.backends.protocol import Array, Backend
from gpucontour.data.pictures import Picture
from gpucontour.descriptors.frame import find_frames
from gpucontour.descriptors.geometry import clipped, coarsely, long_side
from gpucontour.descriptors.pyramid import build_pyramid
from gpucontour.descriptors.records import Canvas, Pose
from gpucontour.settings import Settings

# A sheet's own colour, with its shadows and specks, fades to white between these values of FIGURE.
FADE_FROM, FADE_TO = 0.45, 0.15
# A plant with more luma than this is set against black.
LIGHT_PLANT = 180
# A canvas's long side is at most this many times the size that the settings name.
LONGEST = 1.6
# A scene is cropped this many radii from the plant's centre. The radius is at least this share of the scene's size.
SCENE_REACH, LEAST_RADIUS = 1.6, 0.1


def make_canvas(backend: Backend, pictures: Sequence[Picture], settings: Settings) -> Canvas:
    """Frame, resize and build the pyramid of each picture."""
    uploaded = backend.upload([picture.pixels for picture in pictures])
    extent = np.array([complex(picture.pixels.shape[1], picture.pixels.shape[0]) for picture in pictures])
    frames = find_frames(backend, uploaded, extent)
    on_sheet, whole = frames.on_sheet & settings.crop, np.sqrt(extent.real * extent.imag)
    radius = np.where(on_sheet, frames.radius, np.maximum(frames.radius, LEAST_RADIUS * whole))
    reach = SCENE_REACH * radius * (1 + 1j) if settings.crop else extent
    corner = clipped(np.where(on_sheet, frames.low, frames.centre - reach), extent)
    box = clipped(np.where(on_sheet, frames.high, frames.centre + reach), extent) - corner
    # The radius, unlike the box, stays the same when a leaf is turned.
    span = np.maximum(3 * radius if settings.crop else whole, long_side(box) / LONGEST)
    step = coarsely(span / np.where(on_sheet, settings.plant_size, settings.scene_size))
    shapes = np.maximum(np.column_stack([box.imag, box.real]) // step[:, None], 1).astype(np.int64)

    sheets = np.zeros((len(pictures), 5))
    sheets[:, 0] = 255 * (frames.plant[:, 0] < LIGHT_PLANT)
    sheets[on_sheet, 3:] = np.array([FADE_FROM, -1]) / (FADE_FROM - FADE_TO)
    pyramid = build_pyramid(
        backend,
        uploaded,
        np.arange(len(pictures)),
        corner,
        step * (1 + 1j),
        shapes,
        levels=settings.levels,
        figure=coarsely(frames.figure),
        sheets=sheets,
    )

    def column(values: np.ndarray, dtype: type) -> Array:
        return backend.xp.asarray(values.astype(dtype)[:, None])

    fence = frames.fence * on_sheet[:, None, None]
    fence[..., 2] += fence[..., 0] * corner.real[:, None] + fence[..., 1] * corner.imag[:, None]
    fence[..., 2] /= step[:, None]
    centre = column((frames.centre - corner) / step, np.complex64)
    reduction = np.array([max(picture.full_shape) for picture in pictures]) / long_side(extent)
    return Canvas(
        backend=backend,
        pyramid=pyramid,
        pose=Pose(centre, column(frames.axis, np.complex64), column(radius / step, np.float32)),
        slimness=column(frames.slimness, np.float32),
        skew=column(frames.skew, np.float32),
        on_sheet=column(on_sheet, bool),
        fence=backend.xp.asarray(fence.astype(np.float32)),
        origin=corner * reduction,
        scale=step * reduction,
    )
