"""The choices that networks offer, apart from JAX so that listing them does not load it."""

from typing import Literal

Optimiser = Literal["adam", "rprop", "momentum"]
Activation = Literal["relu", "gelu", "tanh", "sigmoid"]
Scale = Literal["standard", "min-max", "signed"]

FIRST_RATES = {"adam": 0.008, "rprop": 0.003, "momentum": 0.25}
TYPICAL_DEVIATIONS = {"standard": 1.0, "min-max": 0.15, "signed": 0.3}  # of an input, once scaled
