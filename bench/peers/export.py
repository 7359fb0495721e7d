"""Turn one of timm's pretrained networks into an ONNX file: `python -m bench.peers.export MODEL SIDE FILE`.

This runs in a process of its own, so that torch's threads and memory never share a process with a timed run.
"""

import sys
from pathlib import Path

import onnx
import timm
import torch
from onnxscript.optimizer import remove_unused_nodes


class PixelsToFeatures(torch.nn.Module):
    """A frozen network from uint8 RGB pixels (batch, side, side, 3) to pooled features (batch, width)."""

    def __init__(self, model: str, side: int) -> None:
        super().__init__()
        # A transformer's position table is resampled to this size once, here, instead of in every run.
        options = {"img_size": side} if model.startswith("vit") else {}
        self.network = timm.create_model(model, pretrained=True, num_classes=0, **options)
        statistics = self.network.pretrained_cfg
        self.mean = 255 * torch.tensor(statistics["mean"]).view(1, 3, 1, 1)
        self.scale = 1 / (255 * torch.tensor(statistics["std"]).view(1, 3, 1, 1))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.network((pixels.permute(0, 3, 1, 2).float() - self.mean) * self.scale)


def export(model: str, side: int, destination: Path) -> None:
    """Download `model` and write it for pictures of `side` x `side` pixels, in batches of any size."""
    unfinished = destination.with_suffix(".unfinished")
    example = torch.zeros(2, side, side, 3, dtype=torch.uint8)
    network = PixelsToFeatures(model, side).eval()
    program = torch.onnx.export(
        network, (example,), input_names=["pixels"], dynamic_shapes=({0: "batch"},), verbose=False
    )
    exported = program.model_proto
    _name_global_pooling(exported.graph)
    remove_unused_nodes(exported)
    onnx.save(exported, unfinished)
    unfinished.replace(destination)


def _name_global_pooling(graph: onnx.GraphProto) -> None:
    """Rewrite means over rows and columns, which ONNX Runtime can only take outside its fast blocked layout."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "ReduceMean" and onnx.helper.get_node_attr_value(node, "keepdims"):
            axes = onnx.numpy_helper.to_array(constants[node.input[1]])
            if sorted(axes % 4) == [2, 3]:
                node.CopyFrom(onnx.helper.make_node("GlobalAveragePool", node.input[:1], node.output, node.name))


if __name__ == "__main__":
    export(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
