"""The back end for tensors on any device. It is imported only when a model is scored there."""
