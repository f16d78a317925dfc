"""The baseline of `make perf`: the same experiments in plain PyTorch, using none of latentbench.

DataLoader, per-image transforms, float32, one process, one experiment at a time. Losses are
vectorized, and a loss's protocols share its training. Trees have one coarse level.
"""
