"""The model file: safetensors arrays, JSON metadata and a checksum. Loading runs no code and trusts nothing."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gpucontour.classify.panel import Blend, Panel
from gpucontour.classify.tree import BACKGROUND, ORGAN, SPECIES, Choices, Node, Tree
from gpucontour.data.fingerprints import PERCEPTUAL_BYTES
from gpucontour.data.outputs import replacing
from gpucontour.data.samples import normal_name
from gpucontour.encode.encoder import Encoder
from gpucontour.encode.fisher import Codebook
from gpucontour.encode.histogram import Histograms
from gpucontour.encode.network import Network
from gpucontour.encode.opinion import ASKS, Opinion
from gpucontour.encode.weights import PLAIN_NAME
from gpucontour.errors import ModelFileError
from gpucontour.model import Characters, Model, Specimens
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import Block, Settings

FORMAT = 2
MAX_BYTES, MAX_NODES, MAX_BLOCKS = 2 << 30, 1024, 32
# One entry, because safetensors writes several in an order that changes from run to run.
METADATA_KEY = "gpucontour"

_LEVELS = (BACKGROUND, ORGAN, SPECIES)
_NEWER = "comes from a newer release; upgrade gpucontour to use it"


def save_model(model: Model, path: str | os.PathLike) -> None:
    """Write the model, replacing what is at ``path`` only once it is whole. The same model gives the same bytes."""
    arrays = {name: np.ascontiguousarray(array) for name, array in _arrays(model).items()}
    text = json.dumps(_metadata(model), separators=(",", ":"), allow_nan=False)
    content = save(arrays | {"checksum": checksum(text, arrays)}, {METADATA_KEY: text})
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(content)


def load_model(path: str | os.PathLike) -> Model:
    """Read a model. Raises ``ModelFileError`` for a file that is missing, damaged or from a newer release."""
    try:
        return _model(*_read(Path(path)))
    except OSError as error:
        raise ModelFileError(f"cannot read the model {path}: {error.strerror or error}") from error
    except ModelFileError as error:
        raise ModelFileError(f"{path} {error}") from None
    # The file's JSON may have any structure at all, and each wrong one raises one of these.
    except (SafetensorError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ModelFileError(f"{path} is damaged or is not a gpucontour model ({reason[:160]})") from error


def as_model(model: Model | str | os.PathLike) -> Model:
    """A model as it is, or the one in a file."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"expected a model, its file or a fitted classifier's model_, not a {type(model).__name__}")
    return load_model(model)


def checksum(text: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """(32,) uint8: the SHA-256 of the metadata, then of each array's name, type, shape and bytes, in order of name."""
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {','.join(map(str, array.shape))}\n".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _arrays(model: Model) -> dict[str, np.ndarray]:
    records: dict[str, Any] = {
        "": model,
        "specimens.": model.specimens,
        **({"characters.": model.characters} if model.characters else {}),
        **{f"blocks.{index}.": encoding for index, encoding in enumerate(model.encoder.encodings)},
        **{f"nodes.{index}.": node for index, node in enumerate(model.tree.nodes)},
    }
    if model.opinion:
        records |= {f"network.nodes.{index}.": node for index, node in enumerate(model.opinion.panel.network.nodes)}
    values = {prefix + name: value for prefix, record in records.items() for name, value in vars(record).items()}
    values |= {f"typical.{table}": means for table, means in model.typical.items()}
    values |= {f"species_means.{node}": means for node, means in model.species_means.items()}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def _metadata(model: Model) -> dict[str, Any]:
    metadata = {
        "format": FORMAT,
        "preset": model.preset,
        "settings": asdict(model.settings),
        "blocks": [asdict(block) for block in model.encoder.blocks],
        "classes": model.classes,
        "nodes": [
            {"route": node.route, "level": node.level, "labels": node.labels, "choices": asdict(node.choices)}
            for node in model.tree.nodes
        ],
        "specimens": model.specimens.paths,
        "evened": model.evened,
        "characters": model.characters.names if model.characters else [],
    } | ({"given_labels": model.given_labels} if model.given_labels else {})
    if opinion := model.opinion:
        nodes = zip(opinion.panel.network.nodes, opinion.panel.blends, strict=True)
        metadata["network"] = {
            "name": opinion.network.name,
            "checksum": opinion.network.checksum,
            "side": opinion.network.side,
            "width": opinion.network.width,
            "ask": opinion.ask,
            "nodes": [{"choices": asdict(node.choices), "blend": asdict(blend)} for node, blend in nodes],
        }
    return metadata


def _read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    status = path.stat()
    _require(stat.S_ISREG(status.st_mode), "it is not an ordinary file")
    _require(status.st_size <= MAX_BYTES, f"it is larger than {MAX_BYTES >> 30} GiB")
    path.open("rb").close()  # safetensors calls a file that it may not read "not found".
    with safe_open(path, framework="np") as file:
        text = (file.metadata() or {})[METADATA_KEY]
        metadata = json.loads(text)
        # Before all else, since a later format may change all else.
        if (version := _typed(metadata["format"], int)) > FORMAT:
            raise ModelFileError(f"has format {version}, so it {_NEWER}")
        _require(version > 0, f"there is no format {version}")
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - it is no dict
    _require(np.array_equal(arrays.pop("checksum"), checksum(text, arrays)), "its checksum is wrong")
    if version == 1:
        _convert_format_1(metadata, arrays)
    return metadata, arrays


def _convert_format_1(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Its nodes measured the distance from their mean alone, and neither doubted nor counted plants."""
    metadata["evened"] = False
    arrays["exact_fingerprints"] = np.zeros(0, np.uint64)
    arrays["perceptual_fingerprints"] = np.zeros((0, PERCEPTUAL_BYTES), np.int8)
    for at, entry in enumerate(metadata["nodes"]):
        arrays[f"nodes.{at}.prototypes"] = np.zeros_like(arrays[f"nodes.{at}.mean"])[None]
        entry["choices"] |= {"with_plant": None, "doubt": 0.0}


_Take = Callable[..., np.ndarray]


def _model(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    def take(name: str, *shape: int | None, dtype: type = np.float32, possible: Callable = np.isfinite) -> np.ndarray:
        """The array, if it has that shape and only ``possible`` numbers; ``None`` is any length."""
        array = arrays.pop(name)
        fits = array.ndim == len(shape) and all(n in (None, own) for n, own in zip(shape, array.shape, strict=True))
        _require(fits and array.dtype == dtype, f"{name} has the wrong shape or type")
        _require(possible(array).all(), f"{name} holds impossible numbers")
        return array

    settings = _settings(metadata["settings"])
    encoder = _encoder(metadata["blocks"], settings, take)
    _require(0 < len(metadata["nodes"]) <= MAX_NODES, f"its tree must have 1 to {MAX_NODES} nodes")
    nodes = tuple(_node(entry, f"nodes.{at}.", sum(encoder.sizes), take) for at, entry in enumerate(metadata["nodes"]))
    tree = Tree(_names(metadata["classes"]), nodes, settings.routing == "soft")
    _check_tree(tree)
    count = len(tree.classes)
    opinion = _opinion(metadata["network"], metadata["nodes"], tree, take) if "network" in metadata else None
    model = Model(
        preset=_typed(metadata["preset"], str),
        settings=settings,
        encoder=encoder,
        tree=tree,
        counts=take("counts", count, dtype=np.int64),
        typical={table: take(f"typical.{table}", count, len(names)) for table, names in encoder.parameters.items()},
        specimens=_specimens(metadata["specimens"], tree, opinion.panel.width if opinion else tree.width, take),
        picture_marks=take("picture_marks", None, dtype=np.uint64),
        exact_fingerprints=take("exact_fingerprints", None, dtype=np.uint64),
        perceptual_fingerprints=take("perceptual_fingerprints", None, PERCEPTUAL_BYTES, dtype=np.int8),
        plant_marks=take("plant_marks", None, dtype=np.uint64),
        given_labels=_given_labels(metadata.get("given_labels", []), tree),
        evened=_typed(metadata["evened"], bool),
        species_means={
            at: take(f"species_means.{at}", len(node.labels), len(node.mean), dtype=np.float16)
            for at, node in enumerate(nodes)
            if f"species_means.{at}" in arrays
        },
        characters=_characters(metadata["characters"], count, take) if metadata.get("characters") else None,
        opinion=opinion,
    )
    _require(not arrays, "it holds arrays that belong to nothing")
    return model


def _settings(values: dict[str, Any]) -> Settings:
    names = [setting.name for setting in fields(Settings)]
    _require_known("setting", values.keys(), names)
    values = {"enlarge": True} | values  # what a file from before a setting was added had in effect
    return Settings().changed({name: values[name] for name in names})


def _encoder(entries: list[dict[str, Any]], settings: Settings, take: _Take) -> Encoder:
    """Blocks are read by their parameters' names, since a later release may add parameters to a group."""
    _require(0 < len(entries) <= MAX_BLOCKS, f"it must have 1 to {MAX_BLOCKS} blocks")
    blocks = tuple(Block(_typed(entry["table"], str), _names(entry["parameters"])) for entry in entries)
    encodings: list[Codebook | Histograms] = []
    for index, block in enumerate(blocks):
        _require_known("table", [block.table], PARAMETERS)
        _require_known("parameter", block.parameters, PARAMETERS[block.table])
        _require(block.table != "coarse_edges" or settings.levels > 1, "it has coarse edges but one level")
        prefix, width = f"blocks.{index}.", len(block.parameters)
        if settings.encoding == "histogram":
            low, high = take(f"{prefix}low", width), take(f"{prefix}high", width)
            _require((low < high).all(), "a histogram has no range")
            encodings.append(Histograms(low, high))
        else:
            words, slopes = (take(prefix + name, settings.words, width) for name in ("words", "slopes"))
            axes, offsets = take(f"{prefix}axes", None, width), take(f"{prefix}offsets", settings.words)
            encodings.append(Codebook(words=words, axes=axes, slopes=slopes, offsets=offsets))
    return Encoder(blocks, tuple(encodings))


def _node(entry: dict[str, Any], prefix: str, features: int, take: _Take) -> Node:
    labels, axes, chosen = _names(entry["labels"]), take(f"{prefix}axes", features, None), entry["choices"]
    prototypes = take(f"{prefix}prototypes", None, features)
    limits = take(f"{prefix}limits", None, possible=lambda limits: limits >= 0)
    _require(len(prototypes) and len(limits) in (2, 3), "a node has no prototype, or the wrong number of limits")
    _require(_typed(chosen["doubt"], float, int) < 1, "a node's doubt is not below 1")
    return Node(
        route={level: _typed(label, str) for level, label in entry["route"].items()},
        level=_typed(entry["level"], str),
        labels=labels,
        axes=axes,
        offset=take(f"{prefix}offset", axes.shape[1]),
        centres=take(f"{prefix}centres", len(labels), axes.shape[1]),
        mean=take(f"{prefix}mean", features),
        prototypes=prototypes,
        limits=limits,
        choices=Choices(
            block_weights=tuple(_typed(weight, float, int) for weight in chosen["block_weights"]),
            components=_typed(chosen["components"], int),
            shrinkage=_typed(chosen["shrinkage"], float, int),
            pictures=_typed(chosen["pictures"], int),
            held_out=_typed(chosen["held_out"], int),
            by_plant=_typed(chosen["by_plant"], bool),
            accuracy=_typed(chosen["accuracy"], float, int, type(None)),
            with_plant=_typed(chosen["with_plant"], int, type(None)),
            doubt=chosen["doubt"],
        ),
    )


def _opinion(entry: dict[str, Any], places: list[dict[str, Any]], tree: Tree, take: _Take) -> Opinion:
    """The network's nodes have the routes and labels of ``places``. A name is never a path or an address."""
    name, digest = _typed(entry["name"], str), _typed(entry["checksum"], str)
    _require(PLAIN_NAME.fullmatch(name), "its network's name is not one from timm's registry")
    _require(re.fullmatch("[0-9a-f]{64}", digest), "its network's checksum is no SHA-256")
    _require(entry["ask"] in ASKS, "it does not say when to ask its network")
    network = Network(name, digest, _typed(entry["side"], int), _typed(entry["width"], int))
    nodes = tuple(
        _node(place | {"choices": own["choices"]}, f"network.nodes.{at}.", network.width, take)
        for at, (place, own) in enumerate(zip(places, entry["nodes"], strict=True))
    )
    blends = tuple(_blend(own["blend"]) for own in entry["nodes"])
    return Opinion(network, Panel(tree, Tree(tree.classes, nodes, tree.soft), blends), entry["ask"])


def _blend(entry: dict[str, Any]) -> Blend:
    contours, network, threshold = (_typed(entry[name], float, int) for name in ("contours", "network", "threshold"))
    accuracy, asked = (_typed(entry[name], float, int, type(None)) for name in ("accuracy", "asked"))
    _require(0 < contours + network < 1e4 and threshold <= 1, "a node's weights or threshold are impossible")
    return Blend(contours, network, threshold, accuracy, asked)


def _check_tree(tree: Tree) -> None:
    """Each branch must have exactly one node, later in the list and of a lower level, and end in species."""
    waiting: dict[frozenset[tuple[str, str]], int] = {frozenset(): 0}  # by route, the highest level allowed
    species: set[str] = set()
    for node in tree.nodes:
        route = frozenset(node.route.items())
        _require(route in waiting and node.level in _LEVELS[waiting.pop(route) :], "a node is out of place")
        if node.level == SPECIES:
            species.update(node.labels)
        else:
            waiting |= {route | {(node.level, label)}: _LEVELS.index(node.level) + 1 for label in node.labels}
    _require(not waiting, "a branch of its tree has no node")
    _require(list(tree.classes) == sorted(species), "its classes are not those of its tree")


def _specimens(listed: list[str], tree: Tree, width: int, take: _Take) -> Specimens:
    paths = tuple(_typed(path, str) for path in _typed(listed, list))
    # They are joined to a folder of the user's, and must not lead out of it.
    _require(not any(Path(path).anchor or ".." in Path(path).parts for path in paths), "a path is not relative")
    classes, node = (take(f"specimens.{name}", len(paths), dtype=np.int32) for name in ("classes", "node"))
    species_nodes = [index for index, own in enumerate(tree.nodes) if own.level == SPECIES]
    _require(((classes >= 0) & (classes < len(tree.classes))).all(), "a specimen has no class")
    _require(np.isin(node, species_nodes).all(), "a specimen has no node")
    return Specimens(paths, classes, take("specimens.projected", len(paths), width, dtype=np.float16), node)


def _characters(listed: list[str], species: int, take: _Take) -> Characters:
    """A name that this release does not know is kept, and not shown: no answer depends on it."""

    def finite_or_empty(array: np.ndarray) -> np.ndarray:
        return ~np.isinf(array)

    names, classes = _names(listed), take("characters.classes", None, dtype=np.int32)
    _require(len(classes) and ((classes >= 0) & (classes < species)).all(), "a measured leaf has no class")
    means = take("characters.mean_blades", species, None, 2, dtype=np.float16, possible=finite_or_empty)
    _require(means.shape[1] >= 3, "a blade has too few points")
    return Characters(
        names=names,
        classes=classes,
        values=take("characters.values", len(classes), len(names), possible=finite_or_empty),
        lengths=take("characters.lengths", len(classes), possible=lambda lengths: np.isfinite(lengths) & (lengths > 0)),
        mean_blades=means,
        typical_blades=take("characters.typical_blades", *means.shape, dtype=np.float16, possible=finite_or_empty),
    )


def _given_labels(labels: list[Any], tree: Tree) -> tuple[Any, ...]:
    if _typed(labels, list):
        _require({type(label) for label in labels} in ({str}, {int}, {float}, {bool}), "its labels are of mixed types")
        named = {normal_name(str(label)) for label in labels}
        _require(named.issuperset(map(normal_name, tree.classes)), "its labels are not its classes")
    return tuple(labels)


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def _require_known(what: str, names: Collection[str], known: Collection[str]) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise ModelFileError(f"uses the {what} {unknown[0][:60]!r}, so it {_NEWER}")


def _typed(value: Any, *kinds: type) -> Any:
    _require(type(value) in kinds, f"expected {kinds[0].__name__}, found {type(value).__name__}")
    _require(type(value) not in (int, float) or 0 <= value < 2**63, "a number is out of range")
    return value


def _names(values: Any) -> tuple[str, ...]:
    names = tuple(_typed(name, str) for name in _typed(values, list))
    _require(0 < len(names) == len(set(names)), "a list of names is empty or repeats one")
    return names
