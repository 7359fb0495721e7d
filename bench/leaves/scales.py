"""Scales read from real sheets, against other people's measurements, and where there is nothing to read."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from bench.common.results import Row
from bench.common.splits import spread
from gpucontour import measure_leaves
from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import PictureSource, read_picture
from gpucontour.data.sources import read_inputs
from gpucontour.specimens.outlines import numbered_leaves, survey_to_measure
from gpucontour.traits.references import Reference, Scale
from gpucontour.traits.scale import find_scale

TOLERANCE = 3.0
# Sizes and angles in degrees. At 0.3, a millimetre is under two pixels.
VIEWS = ((1, 0), (1, 90), (1, 17), (1.6, 128), (0.7, 45), (0.5, 0), (0.5, 290), (0.4, 200), (0.3, 0))
REFERENCES = ("ruler", "ruler=inch", "dots=100", "square=20", "disc=20")
WITHOUT_REFERENCE = ("scans/leafarea", "imageclef2011/test", "swedish/test", "leafsnap/test", "flowers17/test")
PICTURES_EACH = 200


def _known(folder: Path, scale: str) -> dict[str, dict]:
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    return {name: known for name, known in truth.items() if known.get("scale", "").startswith(scale)}


def _scales(source: PictureSource, *references: str) -> list[Scale]:
    survey = survey_to_measure(get_backend("cpu"), read_picture(source))
    leaves = numbered_leaves(survey)
    return [find_scale(survey, leaves, Reference.parse(text)) for text in references]


def dots(folder: Path) -> list[Row]:
    rows: list[Row] = []
    for name, known in _known(folder, "dots").items():
        areas = measure_leaves(folder / name, scale=known["scale"], backend="cpu")["area_mm2"]
        difference = float(100 * (areas.sum() / sum(known["area_mm2"]) - 1))
        rows.append({"Picture": name, "Difference, %": difference, "Within 3%": int(abs(difference) <= TOLERANCE)})
    worst = float(np.abs([row["Difference, %"] for row in rows]).max())
    return [
        *rows,
        {"Picture": "worst, and all", "Difference, %": worst, "Within 3%": sum(row["Within 3%"] for row in rows)},
    ]


def _seen(path: Path, size: float, angle: float) -> np.ndarray:
    """Turned on a ground of the sheet's colour, and resized."""
    picture = Image.fromarray(pixels := read_picture(path).pixels)
    ground = tuple(np.quantile(pixels[::16, ::16], 0.7, axis=(0, 1)).astype(int))
    turned = picture.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=ground)
    return np.asarray(
        turned.resize((round(size * turned.width), round(size * turned.height)), Image.Resampling.LANCZOS)
    )


def rulers(folder: Path) -> list[Row]:
    rows: list[Row] = []
    for size, angle in VIEWS:
        ratios = [
            _scales(_seen(folder / name, size, angle), "ruler")[0].px_per_mm / (size * known["px_per_mm"])
            for name, known in _known(folder, "ruler").items()
        ]
        errors = 100 * np.abs(np.array(ratios) - 1)
        rows.append(
            {
                "Size": size,
                "Angle": angle,
                "Pictures": len(errors),
                "Within 3%": int((errors <= TOLERANCE).sum()),
                "Empty": int(np.isnan(errors).sum()),
                "Worst, %": float(np.fmax.reduce(errors)),
            }
        )
    return rows


def false_scales(data: Path) -> list[Row]:
    rows: list[Row] = []
    for name in WITHOUT_REFERENCE:
        samples = spread(read_inputs([data / name]).samples, PICTURES_EACH)
        read = np.sum([[not scale.doubt for scale in _scales(own.path, *REFERENCES)] for own in samples], axis=0)
        rows.append({"Set": name, "Pictures": len(samples), **dict(zip(REFERENCES, read.tolist(), strict=True))})
    return rows
