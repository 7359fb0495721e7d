"""Every setting, and the presets. A model file records them all."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from gpucontour.errors import SettingsError
from gpucontour.parameters import GROUPS, PARAMETERS


def _setting(default: Any, meaning: str, allowed: range | tuple[str, ...] | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning, "allowed": allowed})


@dataclass(frozen=True)
class Block:
    """The parameters of one table that are encoded together."""

    table: str
    parameters: tuple[str, ...]


@dataclass(frozen=True)
class Settings:
    """The defaults are the ``default`` preset."""

    decode_size: int = _setting(900, "A JPEG is decoded at the smallest size with this long side", range(64, 100_001))
    crop: bool = _setting(True, "Close in on the plant, and whiten a sheet that it lies on")
    plant_size: int = _setting(240, "Pixels for three radii of a plant on a sheet, about its length", range(32, 1025))
    scene_size: int = _setting(
        192, "The same in any other picture; without crop, the root of the area", range(32, 1025)
    )
    enlarge: bool = _setting(True, "Keep sizes over 240 even if the training pictures hold fewer pixels")
    levels: int = _setting(2, "Pyramid levels", range(1, 5))
    points: int = _setting(768, "Points described on the edges; half as many on the coarse edges", range(16, 8193))
    outline_points: int = _setting(512, "Points described on the outline", range(16, 8193))
    segments_from: str = _setting("outline", "The contours that are partitioned", ("outline", "edges"))
    segments: int = _setting(96, "Segments kept for each picture", range(8, 4097))
    paired_segments: int = _setting(48, "How many of the strongest segments look for partners", range(8, 2049))
    blocks: tuple[str, ...] = _setting(
        (
            "outline:margin",
            "outline:margin+lobes",
            "outline:margin+place",
            "outline:margin+breadth",
            "edges:shape+place+profile",
            "coarse_edges:shape+place+profile",
            "edges:orientation+texture+colour",
        ),
        "Parts of the image vector, each a table or TABLE:GROUP+GROUP",
    )
    without: tuple[str, ...] = _setting((), "Tables and groups of parameters to leave out of every block")
    encoding: str = _setting("fisher", "How a block's descriptors become numbers", ("fisher", "histogram"))
    words: int = _setting(32, "Words in each block's codebook, for Fisher vectors", range(2, 257))
    components: int = _setting(
        800, "Most principal components at a node; over 512 only with many species", range(2, 4097)
    )
    routing: str = _setting("soft", "Sum over all routes through the tree, or take the likeliest", ("soft", "hard"))
    borrow: bool = _setting(True, "Leaves on sheets also train the classifier of leaves in natural pictures")
    seed: int = _setting(0, "Seed of every random choice in training", range(2**32))

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, allowed = getattr(self, setting.name), setting.metadata["allowed"]
            kind: Any = type(setting.default)
            if type(value) is not kind or (kind is tuple and not all(isinstance(item, str) for item in value)):
                raise SettingsError(f"{setting.name} must be {_KINDS[kind]}, not {value!r}")
            if isinstance(allowed, range) and value not in allowed:
                raise SettingsError(f"{setting.name} must be from {allowed.start} to {allowed.stop - 1}, not {value}")
            if isinstance(allowed, tuple):
                _require_known(setting.name, value, allowed)
        for name in self.without:
            _require_known("without", name, [*PARAMETERS, *GROUPS])
        blocks = self.encoded_blocks()
        if not 0 < len(blocks) <= 32:
            raise SettingsError(f"blocks and without must leave 1 to 32 blocks, not {len(blocks)}")
        if self.levels < 2 and any(block.table == "coarse_edges" for block in blocks):
            raise SettingsError("coarse_edges need levels of 2 or more; add without=coarse_edges")

    def encoded_blocks(self) -> tuple[Block, ...]:
        """``blocks`` less ``without``, with each parameter named."""
        blocks = []
        for text in self.blocks:
            table, _, listed = text.partition(":")
            _require_known("a block's table", table, PARAMETERS)
            known = {parameter.group: None for parameter in PARAMETERS[table].values()}
            groups = listed.split("+") if listed else list(known)
            for group in groups:
                _require_known(f"a group of {table}", group, known)
            kept = set(groups) - set(self.without)
            names = tuple(name for name, parameter in PARAMETERS[table].items() if parameter.group in kept)
            if names and table not in self.without:
                blocks.append(Block(table, names))
        return tuple(dict.fromkeys(blocks))

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """A copy with other values, which may be text as it is typed: ``"384"``, ``"false"``, ``"colour,place"``."""
        current = asdict(self)
        for name in changes:
            _require_known("a setting's name", name, current)
        return replace(self, **{name: _converted(value, type(current[name])) for name, value in changes.items()})


_KINDS = {int: "a whole number", bool: "true or false", str: "text", tuple: "a list of names"}


def _require_known(what: str, value: object, known: Collection[str]) -> None:
    if value not in known:
        raise SettingsError(f"{what} must be one of {', '.join(known)}, not {value!r}")


def _converted(value: Any, kind: type) -> Any:
    """The value as ``kind`` if it plainly is one; otherwise unchanged, for ``Settings`` to refuse."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if kind is tuple and isinstance(value, str):
        return tuple(item.strip() for item in value.split(",") if item.strip())
    if kind is tuple and isinstance(value, list):
        return tuple(value)
    if kind is bool and isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower(), value)
    if kind is int and isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    return value


PRESETS = {
    "default": Settings(),
    "fast": Settings(
        decode_size=256,
        plant_size=160,
        scene_size=128,
        points=256,
        outline_points=256,
        levels=1,
        blocks=(
            "outline:margin",
            "outline:margin+lobes",
            "outline:margin+place",
            "edges:shape+place+profile",
            "edges:texture+colour",
        ),
    ),
    "accurate": Settings(
        plant_size=400,
        scene_size=320,
        enlarge=False,
        points=3072,
        outline_points=1536,
        blocks=(
            *Settings.blocks,
            "coarse_edges:texture+colour",
            "coarse_edges:shape+place+orientation+texture+colour",
        ),
        words=64,
    ),
    "paper": Settings(
        decode_size=512,
        crop=False,
        scene_size=352,
        levels=3,
        segments_from="edges",
        segments=512,
        paired_segments=192,
        blocks=("segments", "pairs"),
        encoding="histogram",
        components=400,
        routing="hard",
        borrow=False,
    ),
}


def settings_for(preset: str = "default", changes: Mapping[str, object] | None = None) -> Settings:
    """A preset with ``changes``; see ``Settings.changed``."""
    _require_known("preset", preset, PRESETS)
    return PRESETS[preset].changed(changes or {})
