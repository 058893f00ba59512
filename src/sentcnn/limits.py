"""The stated limits. Input past one is refused at once."""

MAX_TEXT_BYTES = 16 * 2**20
MAX_LABELS = 10_000
MAX_VOCABULARY = 2**22  # an id shares 64 bits with its token's hash
MAX_WIDTH = 64  # a window's sum of 8-bit entries, less its bias, must fit in 16 bits
MAX_FILTERS = 4096
MAX_DIMENSIONS = 4096
MAX_TERMS = 2**20 - 1  # a row number shares 64 bits with two token ids
