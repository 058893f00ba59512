"""The network: its weights, its plain forward pass, and the kernels that run it fast."""
