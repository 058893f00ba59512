"""Split a plain-text or Markdown document into sentences, each with its line number.

Three steps: lines are joined into passages (a paragraph, list item, heading or message), sentencex
cuts each passage into sentences, and each sentence is judged to be prose or a fragment.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import sentencex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str  # with each run of white space, line ends included, as one space
    line: int  # where it starts, counting from 1
    prose: bool  # False for a heading, caption, side note, table row or other fragment


class _Line(NamedTuple):
    number: int
    text: str
    width: int  # in columns, as typed: with its indent and markup


class _Passage(NamedTuple):
    lines: list[_Line]
    fragment: bool = False  # its markup or layout shows that it is not prose
    item: bool = False  # after a bullet, where a few words with no full stop are not a heading


_QUOTES = "\"'“”„‘’«»‹›「」『』"
_STOPS = ".!?…。！？．｡।॥؟۔։።"
_CLOSERS = f"{_QUOTES})]）*_ "
_WIDE = "\u2e80-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60"  # two columns each
_WIDE_RUN = re.compile(f"[{_WIDE}]+")
_FIRST_WORD = re.compile(rf"[^\s{_WIDE}]{{0,20}}")
_LINE_END = re.compile(r"\r\n?|\n")
_BRACKETED = re.compile(r"(?:\[[^\]]*\] ?)+")
_NOTE_MARK = re.compile(r"(?:\[\^?\w{1,3}\]){1,3}$")


def split_sentences(document: str, markdown: bool = False) -> list[Sentence]:
    """The document's sentences and fragments, in order. Markdown loses its markup and code."""
    document = _LINE_END.sub("\n", document.removeprefix("\ufeff"))
    passages = list(_markdown_passages(document) if markdown else _plain_passages(document))
    messages = _are_messages(passages)
    return [sentence for passage in passages for sentence in _sentences(passage, messages)]


def _wide_characters(text: str) -> int:
    return 0 if text.isascii() else sum(map(len, _WIDE_RUN.findall(text)))


def _line(number: int, text: str, typed: str) -> _Line:
    return _Line(number, " ".join(text.split()), len(typed.rstrip()) + _wide_characters(typed))


def _last_mark(text: str) -> str:
    """The last character before any closing quotes, brackets and footnote marks."""
    return _NOTE_MARK.sub("", text[-30:]).rstrip(_CLOSERS)[-1:] or " "


def _is_closed(text: str) -> bool:
    return _last_mark(text) in _STOPS


# Plain text


_RULE = re.compile(r"[-=~*_#+|:\s]{3,}")
_BULLET = re.compile(r"[-*+•‣◦▪] ")
_NUMBERING = re.compile(r"\(?\d{1,3}[.)] |\(?[a-z]\) ")
_COLUMN_GAP = re.compile(r"[^\s.!?](?:\t| {3})|\|")
_APART = re.compile(r"#{1,6} .*|\[[^\]]*\]|.*(?:\. ?){4} ?[\divx]{1,5}")  # heading, note, contents


def _plain_passages(document: str) -> Iterator[_Passage]:
    rows = document.split("\n")
    run: list[_Line] = []  # lines that may be one paragraph
    listing = hanging = False  # is the run a list item, and are its later lines all indented?
    bulleted = False  # a numbered list of a few words each is more often a table of contents
    for number, (row, below) in enumerate(pairwise([*rows, ""]), 1):
        line = _line(number, row, row)
        blank = not line.text or _RULE.fullmatch(line.text)
        apart = not blank and (
            _APART.fullmatch(line.text)
            or _is_table_row(row)
            or (not run and _RULE.fullmatch(below) and below.strip() and not _is_closed(line.text))
        )
        # In mid-sentence, "44." or "-" starts a line only because the wrap fell there.
        may_start = listing or not run or _last_mark(run[-1].text) in f"{_STOPS}:"
        marker = (may_start or run[-1].width < _MARGINS.start) and (
            _BULLET.match(line.text) or _NUMBERING.match(line.text)
        )
        if blank or apart or marker:
            yield from _unwrap(run, hanging, bulleted)
            run, listing, hanging = [], bool(marker), bool(marker)
            bulleted = bool(marker and marker.re is _BULLET)
        else:
            hanging = hanging and row[0].isspace()
        if apart:
            yield _Passage([line], fragment=True)
        elif not blank:
            run.append(line._replace(text=line.text[marker.end() :]) if marker else line)
    yield from _unwrap(run, hanging, bulleted)


def _is_table_row(row: str) -> bool:
    return not _is_closed(row) and len(_COLUMN_GAP.findall(row.strip())) >= 2


# Hard wraps


_MARGINS = range(36, 161)  # columns; outside these, lines of like length prove nothing
_USUAL_MARGINS = range(56, 121)
_FEW_LINES = 10
_INNER_STOP = re.compile(r"[.!?] [A-Z]|。")


def _share(flags: Iterable[bool]) -> float:
    values = list(flags)
    return sum(values) / len(values) if values else 0.0


def _unwrap(lines: list[_Line], whole: bool, item: bool) -> Iterator[_Passage]:
    """Join the neighbouring lines that only a wrap divides, or all of them if `whole`."""
    if lines:
        wraps = [] if whole else _wraps(lines)
        cuts = [0, *(end for end, wrap in enumerate(wraps, 1) if not wrap), len(lines)]
        yield from (_Passage(lines[start:end], item=item) for start, end in pairwise(cuts))


def _wraps(lines: list[_Line]) -> list[bool]:
    """For each line but the last: does it run on into the next?

    One break alone cannot tell a wrap from the end of an unpunctuated message, so the lines are
    first judged together. Wrapped lines reach a margin, or else break in mid-sentence while the
    capitals and full stops stand where a writer of sentences puts them.
    """
    if len(lines) < 2:
        return []
    breaks = list(pairwise(lines))
    if lines[0].text[0] == "[" and _BRACKETED.fullmatch(" ".join(line.text for line in lines)):
        return [not a.text.endswith("]") for a, _ in breaks]

    widths = sorted(line.width for line in lines)
    margin = widths[len(widths) * 9 // 10]  # in a long run, not the widest: it may be an address
    full = [a.width + 1 + _first_word_width(b.text) >= 0.85 * margin for a, b in breaks]
    closed = [_is_closed(line.text) for line in lines]
    stops = [end or bool(_INNER_STOP.search(a.text)) for a, end in zip(lines, closed, strict=True)]
    lower = [b.text[0].islower() for _, b in breaks]
    runs_on = [low and not end for low, end in zip(lower, closed, strict=False)]

    finished = closed[-1] or _last_mark(lines[-1].text) in ":;,-—"
    # The share of breaks with no sign of a new start. Capitals say nothing in shouted text.
    carried = _share(
        not end and (not b.text[0].isupper() or a.text.isupper())
        for (a, b), end in zip(breaks, closed, strict=False)
    )
    wrapped_to_margin = _share(full) >= 0.75 and (
        (margin in _MARGINS and carried >= 0.3 and (finished or any(stops)))
        or (margin in _USUAL_MARGINS and len(lines) <= 4 and finished)
    )
    in_sentences = (
        not lines[0].text[0].islower()
        and finished
        and any(runs_on)
        and _share(stops) >= 0.05
        and sum(runs_on) >= closed[:-1].count(False) * (0.5 if len(lines) <= _FEW_LINES else 0.7)
        and _share(low for low, end in zip(lower, closed, strict=False) if end) <= 0.25
    )
    if not (wrapped_to_margin or in_sentences):
        return [False] * len(breaks)
    return [reaches or runs for reaches, runs in zip(full, runs_on, strict=True)]


def _first_word_width(text: str) -> int:
    word = _FIRST_WORD.match(text)
    return word.end() if word else 0


# Markdown


_HTML_CODE = re.compile(r"\s*<(?:!--|(?:script|style|pre)\b)", re.IGNORECASE)
# A link alone, as in a table of contents, or HTML's own headings, captions and tables.
_NOT_PROSE_MARKUP = re.compile(
    r"\[[^\]]*\]\([^)]*\)|\s*<(?:h[1-6]|figure|figcaption|summary|table)\b.*", re.DOTALL
)
_INLINE_PIECE = re.compile(r".{1,20000}(?:\Z|\n)|.{1,20000} |.{1,20000}", re.DOTALL)
_Rule = Callable[["StateInline", bool], bool]


def _marking_line_ends(rule: _Rule) -> _Rule:
    """markdown-it numbers only a block's lines, and a code span, link or tag can swallow one."""

    def marked(state: "StateInline", silent: bool) -> bool:
        start = state.pos
        matched = rule(state, silent)
        if matched and not silent and state.src.find("\n", start, state.pos) >= 0:
            state.push("line_end", "", 0).meta["offset"] = state.pos
        return matched

    return marked


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt, rules_inline

    parser = MarkdownIt("js-default", {"html": True}).disable("inline")  # see _inline_lines
    for name in ("newline", "escape", "backticks", "link", "image", "html_inline"):
        rule = getattr(rules_inline, "backtick" if name == "backticks" else name)
        parser.inline.ruler.at(name, _marking_line_ends(rule))
    return parser


def _markdown_passages(document: str) -> Iterator[_Passage]:
    definitions: dict[str, object] = {}  # of reference links; filled by the parser
    cells: list[_Line] = []
    tokens = _parser().parse(document, definitions)
    for index, token in enumerate(tokens):
        if token.type == "tr_close" and cells:
            row = cells[0]._replace(text=" | ".join(cell.text for cell in cells))
            yield _Passage([row], fragment=True)
            cells = []
        html = token.type == "html_block" and not _HTML_CODE.match(token.content)
        if not (html or token.type == "inline") or not token.map:
            continue
        lines = list(_inline_lines(token.content, token.map[0] + 1, definitions))
        tag = "" if html else tokens[index - 1].tag
        if tag in ("th", "td"):
            cells += lines
        elif lines and (tag.startswith("h") or _NOT_PROSE_MARKUP.fullmatch(token.content)):
            yield _Passage(lines, fragment=True)
        elif lines:
            bulleted = token.level > 1 and tokens[index - 2].markup in ("-", "*", "+")
            yield from _unwrap(lines, _flows(lines, nested=token.level > 1), bulleted)


def _flows(lines: list[_Line], nested: bool) -> bool:
    """Markdown joins a paragraph's lines, so a short one needs little sign of being prose."""
    if len(lines) > _FEW_LINES:
        return False
    lower = _share(line.text[0].islower() for line in lines[1:])
    if _is_closed(lines[-1].text):
        return nested or lower > 0 or len(lines) == 2
    return nested or (lower >= 0.5 and not lines[0].text[0].islower())


def _inline_lines(source: str, first: int, definitions: dict[str, object]) -> Iterator[_Line]:
    """A block's lines without their markup. Some inline rules are quadratic, hence the pieces."""
    parser = _parser()
    text = "".join(
        part
        for piece in _INLINE_PIECE.findall(source)
        for part in _bare_text(parser.inline.parse(piece, parser, definitions, []), piece)
    )
    for number, (bare, typed) in enumerate(
        zip(text.split("\n"), source.split("\n"), strict=True), first
    ):
        if bare.strip():
            yield _line(number, bare, typed)


def _bare_text(tokens: list["Token"], source: str) -> Iterator[str]:
    """The tokens' words, with exactly as many line ends as their source."""
    offset = owed = 0  # a swallowed line end is paid at the next space, to keep words whole
    for token in tokens:
        if token.type == "line_end":
            owed += source.count("\n", offset, token.meta["offset"])
            offset = token.meta["offset"]
        elif token.type in ("text", "text_special", "code_inline"):
            text = token.content.replace("\n", " ")
            if owed and " " in text:
                text, owed = text.replace(" ", "\n" * owed, 1), 0
            yield text
        elif token.type in ("softbreak", "hardbreak"):
            yield "\n" * (owed + 1)
            owed = -1  # its own line_end follows
        elif token.type == "html_inline" and token.content.startswith(("<br", "<td", "<li", "<p")):
            yield " "
    yield "\n" * (owed + source.count("\n", offset))


# Sentence boundaries


_WINDOW, _CONTEXT = 1000, 50  # characters
_MASKED = re.compile(rf"[{_QUOTES}](?:(?<!\w['’])|(?![a-z]))|[\ud800-\udfff]")
_OPENING_QUOTES = re.compile(rf"(?:(?<= )[{_QUOTES}]+|[“‘「『]+)$")


def _starts(text: str) -> Iterator[int]:
    """Where each sentence but the first starts.

    sentencex never splits between two quotation marks, so one stray mark (5" of rain) would fuse
    all that follows: it is shown spaces in their place. Its time is quadratic in unspaced text, so
    it is shown a window at a time.
    """
    masked = _MASKED.sub(" ", text)
    begin = settled = 0
    while settled < len(text):
        end = begin + _WINDOW
        limit = end - _CONTEXT if end < len(text) else len(text)
        found = sentencex.get_sentence_boundaries("en", masked[begin:end])
        starts = [at for each in found if settled < (at := begin + each["start_index"]) <= limit]
        for start in starts:
            before = text[max(start - 4, 0) : start]
            if text[start].islower() and before.rstrip()[-1:] in _QUOTES:
                continue  # "Is it far?" she asked.
            opening = _OPENING_QUOTES.search(before)
            yield start - len(opening[0]) if opening else start
        begin, settled = starts[-1] if starts else limit - _CONTEXT, limit


def _sentences(passage: _Passage, messages: bool) -> Iterator[Sentence]:
    lines = passage.lines
    text = " ".join(line.text for line in lines)
    if passage.fragment or _is_label(text):
        yield Sentence(text, lines[0].number, prose=False)
        return
    ends = list(accumulate(len(line.text) + 1 for line in lines))
    cuts = [0, *_starts(text), len(text)]
    # Alone, a few words with no full stop are a heading, unless the document is written that way.
    fewest = 2 if messages or passage.item else 3 if len(cuts) > 2 else 8
    for start, end in pairwise(cuts):
        if sentence := text[start:end].strip():
            number = lines[bisect_right(ends, start + (text[start] == " "))].number
            yield Sentence(sentence, number, _is_prose(sentence, fewest))


# Prose or fragment


_CAPTION = re.compile(
    r"(?i:fig\.|figure|table|plate|photo|map|chapter|part|section|appendix) [\dIVXLC][\d.IVXLC]*"
    r"(?:[.:]| [-–—]) "
)
_WORD_WITH_LETTER = re.compile(r"[^\W\d_]\S*")
_MINOR_WORDS = {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to"}
_LONGEST_TITLE = 100  # characters


def _is_label(text: str) -> bool:
    """Is this whole passage a bracketed note, a numbered caption, or a title by its capitals?"""
    if _BRACKETED.fullmatch(text) or _CAPTION.match(text):
        return True
    if len(text) > _LONGEST_TITLE or _last_mark(text) in "!?" or _wide_characters(text):
        return False
    words = _WORD_WITH_LETTER.findall(text)
    return all(_is_capitalised(word) or word in _MINOR_WORDS for word in words)


def _is_capitalised(word: str) -> bool:
    return any(map(str.isupper, word[:2]))  # as "eBook" and "iPhone" are


def _is_prose(sentence: str, fewest: int) -> bool:
    """Has it two words and a full stop, or else at least `fewest` words?"""
    words = len(_WORD_WITH_LETTER.findall(sentence[:200])) + _wide_characters(sentence[:200]) // 2
    if _is_closed(sentence):
        return words >= 2
    return words >= (min(fewest, 4) if sentence[-1] in ":：" else fewest)


def _are_messages(passages: list[_Passage]) -> bool:
    """Is this a text per line, or for another reason written mostly without full stops?"""
    candidates = [passage.lines for passage in passages if not passage.fragment]
    stacked = (len(a) == 1 and a[0].number + 1 == b[0].number for a, b in pairwise(candidates))
    sizes = [sum(len(line.text) for line in lines) for lines in candidates]
    unclosed = sum(
        size
        for size, lines in zip(sizes, candidates, strict=True)
        if not _is_closed(lines[-1].text)
    )
    short = _share(size <= 300 for size in sizes) >= 0.75
    return (short and _share(stacked) >= 0.9) or unclosed > sum(sizes) / 2
