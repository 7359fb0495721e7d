"""A model from the arrays and metadata of its file, record by record."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from gpucontour.classify.colours import Colours
from gpucontour.classify.panel import Blend, Panel
from gpucontour.classify.tree import BACKGROUND, ORGAN, SPECIES, Choices, Node, Tree
from gpucontour.data.fingerprints import PERCEPTUAL_BYTES
from gpucontour.data.samples import normal_name
from gpucontour.encode.encoder import Encoder
from gpucontour.encode.fisher import Codebook
from gpucontour.encode.histogram import Histograms
from gpucontour.encode.network import Network
from gpucontour.encode.opinion import ASKS, Opinion
from gpucontour.encode.weights import PLAIN_NAME
from gpucontour.model import Characters, Model, Specimens
from gpucontour.model_file.checks import StoredArrays, distinct_names, require, require_known, typed
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import Block, Settings

MAX_NODES, MAX_BLOCKS = 1024, 32
_LEVELS = (BACKGROUND, ORGAN, SPECIES)


def model_from(metadata: dict[str, Any], arrays: StoredArrays) -> Model:
    settings = _settings(metadata["settings"])
    encoder = _encoder(metadata["blocks"], settings, arrays)
    require(0 < len(metadata["nodes"]) <= MAX_NODES, f"its tree must have 1 to {MAX_NODES} nodes")
    nodes = tuple(
        _node(entry, f"nodes.{at}.", sum(encoder.sizes), arrays) for at, entry in enumerate(metadata["nodes"])
    )
    tree = Tree(distinct_names(metadata["classes"]), nodes, settings.routing == "soft")
    _check_tree(tree)
    count = len(tree.classes)
    opinion = _opinion(metadata["network"], metadata["nodes"], tree, arrays) if "network" in metadata else None
    model = Model(
        preset=typed(metadata["preset"], str),
        settings=settings,
        encoder=encoder,
        tree=tree,
        counts=arrays.take("counts", count, dtype=np.int64),
        typical={
            table: arrays.take(f"typical.{table}", count, len(names)) for table, names in encoder.parameters.items()
        },
        specimens=_specimens(metadata["specimens"], tree, opinion.panel.width if opinion else tree.width, arrays),
        picture_marks=arrays.take("picture_marks", None, dtype=np.uint64),
        exact_fingerprints=arrays.take("exact_fingerprints", None, dtype=np.uint64),
        perceptual_fingerprints=arrays.take("perceptual_fingerprints", None, PERCEPTUAL_BYTES, dtype=np.int8),
        plant_marks=arrays.take("plant_marks", None, dtype=np.uint64),
        given_labels=_given_labels(metadata.get("given_labels", []), tree),
        evened=typed(metadata["evened"], bool),
        species_means={
            at: arrays.take(f"species_means.{at}", len(node.labels), len(node.mean), dtype=np.float16)
            for at, node in enumerate(nodes)
            if f"species_means.{at}" in arrays
        },
        characters=_characters(metadata["characters"], count, arrays) if metadata.get("characters") else None,
        opinion=opinion,
    )
    require(not arrays, "it holds arrays that belong to nothing")
    return model


def _settings(values: dict[str, Any]) -> Settings:
    names = [setting.name for setting in fields(Settings)]
    require_known("setting", values.keys(), names)
    values = {"enlarge": True} | values  # what a file from before a setting was added had in effect
    return Settings().changed({name: values[name] for name in names})


def _encoder(entries: list[dict[str, Any]], settings: Settings, arrays: StoredArrays) -> Encoder:
    """Blocks are read by their parameters' names, since a later release may add parameters to a group."""
    require(0 < len(entries) <= MAX_BLOCKS, f"it must have 1 to {MAX_BLOCKS} blocks")
    blocks = tuple(Block(typed(entry["table"], str), distinct_names(entry["parameters"])) for entry in entries)
    encodings: list[Codebook | Histograms] = []
    for index, block in enumerate(blocks):
        require_known("table", [block.table], PARAMETERS)
        require_known("parameter", block.parameters, PARAMETERS[block.table])
        require(block.table != "coarse_edges" or settings.levels > 1, "it has coarse edges but one level")
        prefix, width = f"blocks.{index}.", len(block.parameters)
        if settings.encoding == "histogram":
            low, high = arrays.take(f"{prefix}low", width), arrays.take(f"{prefix}high", width)
            require((low < high).all(), "a histogram has no range")
            encodings.append(Histograms(low, high))
        else:
            words, slopes = (arrays.take(prefix + name, settings.words, width) for name in ("words", "slopes"))
            axes, offsets = arrays.take(f"{prefix}axes", None, width), arrays.take(f"{prefix}offsets", settings.words)
            encodings.append(Codebook(words=words, axes=axes, slopes=slopes, offsets=offsets))
    return Encoder(blocks, tuple(encodings))


def _node(entry: dict[str, Any], prefix: str, features: int, arrays: StoredArrays) -> Node:
    labels, axes, chosen = (
        distinct_names(entry["labels"]),
        arrays.take(f"{prefix}axes", features, None),
        entry["choices"],
    )
    prototypes = arrays.take(f"{prefix}prototypes", None, features)
    limits = arrays.take(f"{prefix}limits", None, possible=lambda limits: limits >= 0)
    require(len(prototypes) and len(limits) in (2, 3), "a node has no prototype, or the wrong number of limits")
    require(typed(chosen["doubt"], float, int) < 1, "a node's doubt is not below 1")
    return Node(
        route={level: typed(label, str) for level, label in entry["route"].items()},
        level=typed(entry["level"], str),
        labels=labels,
        axes=axes,
        offset=arrays.take(f"{prefix}offset", axes.shape[1]),
        centres=arrays.take(f"{prefix}centres", len(labels), axes.shape[1]),
        mean=arrays.take(f"{prefix}mean", features),
        prototypes=prototypes,
        limits=limits,
        choices=Choices(
            block_weights=tuple(typed(weight, float, int) for weight in chosen["block_weights"]),
            components=typed(chosen["components"], int),
            shrinkage=typed(chosen["shrinkage"], float, int),
            pictures=typed(chosen["pictures"], int),
            held_out=typed(chosen["held_out"], int),
            by_plant=typed(chosen["by_plant"], bool),
            accuracy=typed(chosen["accuracy"], float, int, type(None)),
            with_plant=typed(chosen["with_plant"], int, type(None)),
            doubt=chosen["doubt"],
        ),
        colours=_colours(entry, f"{prefix}colours.", features, arrays) if f"{prefix}colours.mean" in arrays else None,
    )


def _colours(entry: dict[str, Any], prefix: str, features: int, arrays: StoredArrays) -> Colours:
    start, mean = typed(entry["colours_start"], int), arrays.take(f"{prefix}mean", None)
    limits = arrays.take(f"{prefix}limits", 3, possible=lambda limits: limits >= 0)
    require(start + len(mean) <= features and limits[0] <= limits[1] < np.inf, "a node's colours are out of range")
    return Colours(start, mean, arrays.take(f"{prefix}axes", None, len(mean)), limits)


def _opinion(entry: dict[str, Any], places: list[dict[str, Any]], tree: Tree, arrays: StoredArrays) -> Opinion:
    """The network's nodes have the routes and labels of ``places``. A name is never a path or an address."""
    name, digest = typed(entry["name"], str), typed(entry["checksum"], str)
    require(PLAIN_NAME.fullmatch(name), "its network's name is not one from timm's registry")
    require(re.fullmatch("[0-9a-f]{64}", digest), "its network's checksum is no SHA-256")
    require(entry["ask"] in ASKS, "it does not say when to ask its network")
    network = Network(name, digest, typed(entry["side"], int), typed(entry["width"], int))
    nodes = tuple(
        _node(place | {"choices": own["choices"]}, f"network.nodes.{at}.", network.width, arrays)
        for at, (place, own) in enumerate(zip(places, entry["nodes"], strict=True))
    )
    blends = tuple(_blend(own["blend"]) for own in entry["nodes"])
    return Opinion(network, Panel(tree, Tree(tree.classes, nodes, tree.soft), blends), entry["ask"])


def _blend(entry: dict[str, Any]) -> Blend:
    contours, network, threshold = (typed(entry[name], float, int) for name in ("contours", "network", "threshold"))
    accuracy, asked = (typed(entry[name], float, int, type(None)) for name in ("accuracy", "asked"))
    require(0 < contours + network < 1e4 and threshold <= 1, "a node's weights or threshold are impossible")
    return Blend(contours, network, threshold, accuracy, asked)


def _check_tree(tree: Tree) -> None:
    """Each branch must have exactly one node, later in the list and of a lower level, and end in species."""
    waiting: dict[frozenset[tuple[str, str]], int] = {frozenset(): 0}  # by route, the highest level allowed
    species: set[str] = set()
    for node in tree.nodes:
        route = frozenset(node.route.items())
        require(route in waiting and node.level in _LEVELS[waiting.pop(route) :], "a node is out of place")
        if node.level == SPECIES:
            species.update(node.labels)
        else:
            waiting |= {route | {(node.level, label)}: _LEVELS.index(node.level) + 1 for label in node.labels}
    require(not waiting, "a branch of its tree has no node")
    require(list(tree.classes) == sorted(species), "its classes are not those of its tree")


def _specimens(listed: list[str], tree: Tree, width: int, arrays: StoredArrays) -> Specimens:
    paths = tuple(typed(path, str) for path in typed(listed, list))
    # They are joined to a folder of the user's, and must not lead out of it.
    require(not any(Path(path).anchor or ".." in Path(path).parts for path in paths), "a path is not relative")
    classes, node = (arrays.take(f"specimens.{name}", len(paths), dtype=np.int32) for name in ("classes", "node"))
    species_nodes = [index for index, own in enumerate(tree.nodes) if own.level == SPECIES]
    require(((classes >= 0) & (classes < len(tree.classes))).all(), "a specimen has no class")
    require(np.isin(node, species_nodes).all(), "a specimen has no node")
    return Specimens(paths, classes, arrays.take("specimens.projected", len(paths), width, dtype=np.float16), node)


def _characters(listed: list[str], species: int, arrays: StoredArrays) -> Characters:
    """A name that this release does not know is kept, and not shown: no answer depends on it."""

    def finite_or_empty(array: np.ndarray) -> np.ndarray:
        return ~np.isinf(array)

    names, classes = distinct_names(listed), arrays.take("characters.classes", None, dtype=np.int32)
    require(len(classes) and ((classes >= 0) & (classes < species)).all(), "a measured leaf has no class")
    means = arrays.take("characters.mean_blades", species, None, 2, dtype=np.float16, possible=finite_or_empty)
    require(means.shape[1] >= 3, "a blade has too few points")
    return Characters(
        names=names,
        classes=classes,
        values=arrays.take("characters.values", len(classes), len(names), possible=finite_or_empty),
        lengths=arrays.take(
            "characters.lengths", len(classes), possible=lambda lengths: np.isfinite(lengths) & (lengths > 0)
        ),
        mean_blades=means,
        typical_blades=arrays.take(
            "characters.typical_blades", *means.shape, dtype=np.float16, possible=finite_or_empty
        ),
    )


def _given_labels(labels: list[Any], tree: Tree) -> tuple[Any, ...]:
    if typed(labels, list):
        require({type(label) for label in labels} in ({str}, {int}, {float}, {bool}), "its labels are of mixed types")
        named = {normal_name(str(label)) for label in labels}
        require(named.issuperset(map(normal_name, tree.classes)), "its labels are not its classes")
    return tuple(labels)
