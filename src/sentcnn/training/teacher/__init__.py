"""Distillation: a transformer labels many texts, and the CNN learns from its probabilities.

Only `encoder` and `tuning` import torch, and only when the cache lacks their work.
"""
