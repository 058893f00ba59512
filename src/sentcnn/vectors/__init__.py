"""Pretrained token vectors, from a hub model or a word-vector file."""
