"""Export a trained network for onnxruntime."""

import logging
import warnings

import numpy as np
import torch
from torch import Tensor, nn


def export_onnx(network: nn.Module, example_input: Tensor, dynamic_axes: tuple[int, ...]) -> np.ndarray:
    """Return the bytes of an ONNX file, as uint8. The input's size along each of `dynamic_axes` may vary."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        dynamic_shape = dict.fromkeys(dynamic_axes, torch.export.Dim.DYNAMIC)
        program = torch.onnx.export(network.eval(), (example_input,), dynamic_shapes=(dynamic_shape,), verbose=False)
    assert program
    # The exporter records the source file of every node, which would disclose this machine's paths.
    graph = program.model.graph
    node_outputs = [output for node in graph for output in node.outputs]
    for element in (graph, *graph, *graph.inputs, *graph.initializers.values(), *node_outputs):
        element.metadata_props.clear()
    return np.frombuffer(program.model_proto.SerializeToString(), np.uint8)
