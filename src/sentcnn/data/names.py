"""The names that people give to columns."""

import re

from sentcnn.data.options import Columns, ReadOptions

# Each is a list of ranks. A name in an earlier rank wins; two in one rank need more to decide.
TEXT_NAMES = (
    {"text", "texts"},
    {
        *("sentence", "sentences", "review", "reviews", "message", "messages", "comment"),
        *("comments", "utterance", "body", "content", "tweet", "tweets", "question", "query"),
        *("description", "document", "feedback", "phrase", "headline", "sms", "prompt", "input"),
        *("texte", "texto", "testo", "tekst", "kommentar", "nachricht", "commentaire"),
        *("comentario", "mensaje", "текст", "отзыв", "文本", "评论", "内容", "本文"),
    },
)
LABEL_NAMES = (
    {"label", "labels"},
    {
        *("class", "classes", "category", "categories", "cats", "intent", "sentiment", "target"),
        *("tag", "tags", "topic", "topics", "emotion", "polarity", "queue", "rating", "stars"),
        *("choices", "coarse"),
        *("kategorie", "klasse", "catégorie", "classe", "categoría", "categoria", "etiqueta"),
        *("метка", "категория", "класс", "标签", "类别", "ラベル"),
    },
)
_BOOKKEEPING = {"id", "uuid", "hash", "path", "url", "date", "time", "at", "split", "fold"}
_SURE = {"id", *TEXT_NAMES[0], *LABEL_NAMES[0]}
_USUAL = _SURE | TEXT_NAMES[1] | LABEL_NAMES[1]


def name_key(name: str) -> str:
    """Names match in any letter case, and with or without the brackets of a path."""
    return name.replace("[]", "").replace("[*]", "").strip().casefold()


def headings(options: ReadOptions, usual: bool = True) -> set[str]:
    """The names that mark a row as a header: those asked for, and the usual or the sure ones."""
    remembered = options.remembered or Columns()
    asked = (
        *options.text,
        *options.label,
        options.group or "",
        *remembered.text,
        *remembered.label,
    )
    known = _USUAL if usual else _SURE
    return known | {name_key(name) for name in asked if name and not name.isdecimal()}


def is_bookkeeping(name: str) -> bool:
    """Whether a column's name says that it identifies, dates or splits the rows."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) or [""]
    return words[-1].lower() in _BOOKKEEPING


def is_number(cell: str) -> bool:
    return re.fullmatch(r"\s*[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?\s*", cell) is not None


def is_code(cell: str) -> bool:
    """Whether it is one word with a digit in it, as 7 and TKT-7 are."""
    return len(cell.split()) == 1 and any(map(str.isdigit, cell))


def is_date(cell: str) -> bool:
    return re.fullmatch(r"\s*\d+[-/.]\d+[-/.]\d+(,?[ T]\d.{,30})?\s*", cell) is not None


def word_count(cell: str) -> float:
    """About how many words there are. Thai, Chinese and Japanese put no spaces between them."""
    cell = cell[:400]
    unspaced = 0 if cell.isascii() else len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", cell))
    return max(sum(not is_number(word) for word in cell.split()), unspaced / 2)
