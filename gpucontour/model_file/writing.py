"""A model as the arrays and metadata of its file. An array is stored under the name of its field."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gpucontour.model import Model


def arrays_of(model: Model) -> dict[str, np.ndarray]:
    records: dict[str, Any] = {
        "": model,
        "specimens.": model.specimens,
        **({"characters.": model.characters} if model.characters else {}),
        **{f"blocks.{index}.": encoding for index, encoding in enumerate(model.encoder.encodings)},
        **{f"nodes.{index}.": node for index, node in enumerate(model.tree.nodes)},
        **{f"nodes.{index}.colours.": node.colours for index, node in enumerate(model.tree.nodes) if node.colours},
    }
    if model.opinion:
        records |= {f"network.nodes.{index}.": node for index, node in enumerate(model.opinion.panel.network.nodes)}
    values = {prefix + name: value for prefix, record in records.items() for name, value in vars(record).items()}
    values |= {f"typical.{table}": means for table, means in model.typical.items()}
    values |= {f"species_means.{node}": means for node, means in model.species_means.items()}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def metadata_of(model: Model) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "preset": model.preset,
        "settings": asdict(model.settings),
        "blocks": [asdict(block) for block in model.encoder.blocks],
        "classes": model.classes,
        "nodes": [
            {"route": node.route, "level": node.level, "labels": node.labels, "choices": asdict(node.choices)}
            | ({"colours_start": node.colours.start} if node.colours else {})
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
