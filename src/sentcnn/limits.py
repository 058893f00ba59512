"""The stated limits. Input past one is refused at once."""

MAX_TEXT_BYTES = 16 * 2**20
MAX_LABELS = 10_000
