"""How the library reports on long work. It never prints: the caller passes one of these."""


class Progress:
    """Hears of each stage's progress and of decisions taken. This base class ignores both."""

    def update(self, stage: str, done: float, total: float | None) -> None:
        """`done` of `total` units of `stage` are finished. The total is None if unknown."""

    def note(self, message: str) -> None:
        """Something that the user should know, as one sentence."""


SILENT = Progress()
