"""Writes a model as ONNX graphs, in a folder that translates without torch or nmt."""
