import csv
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentcnn.text.sentences import Sentence, split_sentences

STORY = [
    "The ferry left the harbour at dawn, carrying Dr. Okoro and forty crates of lemons.",
    "Nobody on board had slept.",
    "By noon the wind had turned, and Captain Mary Lind ordered the crew to make for the Isle of "
    "Gulls - a bare rock with one good anchorage.",
    '"Is it far?" asked the cook.',
    "It was not, but they did not reach it until the winter of 1904.",
    "Then the lemons were sold for $3.50 a crate.",
]
either_format = pytest.mark.parametrize("markdown", [False, True])


def texts(document, markdown=False):
    return [sentence.text for sentence in split_sentences(document, markdown)]


def placed(document, markdown=False):
    return [(sentence.line, sentence.text) for sentence in split_sentences(document, markdown)]


@pytest.mark.parametrize(
    "marked",
    [
        "Mr. J. R. Jones came at 5 p.m. on Monday. |We talked, e.g. about the U.S. Army.",
        "He said, \"Go home.\" |\"No,\" she said. |'Why not?' |It's the boys' turn.",
        "“We are lost. |Nobody knows the way.” |“I do.”",
        'We had 5" of rain. |The road closed. |They had 6" of snow.',
        "Visit www.example.com today. |Mail a.b@example.com now.",
        "今天下雨。|他说：“走吧。”|“你呢？”|我们不出门！",
        "今日は雨です。|「明日は晴れます。」",
        "Это дом. |यह घर है। |वह बड़ा है।",
        "A lone \ud800 is here. |So is a \0 and 😀. |Both stay.",
    ],
)
def test_sentences_end_where_a_reader_ends_them(marked):
    assert texts(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@either_format
def test_wrapping_at_any_width_changes_no_sentence(markdown):
    story = " ".join(STORY)
    if markdown:  # where a dash that starts a line is a list item by definition
        story = story.replace(" - ", ", ")
    for width in range(36, 130):
        assert texts(textwrap.fill(story, width), markdown) == texts(story), width
    assert texts(" ".join(STORY)) == STORY


@either_format
def test_lines_broken_by_hand_are_joined(markdown):
    assert placed("We left early,\nbecause the road was long\nand wet. It rained.", markdown) == [
        (1, "We left early, because the road was long and wet."),
        (3, "It rained."),
    ]


def test_a_heading_with_no_blank_line_around_it_stays_apart():
    paragraph = textwrap.fill(" ".join(STORY), 60)
    assert texts(f"{paragraph}\nThe way home\n{paragraph}") == [*STORY, "The way home", *STORY]


def test_wrapped_chinese_is_joined():
    lines = textwrap.wrap("今天早上下了很大的雨所以我们大家都没有出门去上班。" * 3, 20)
    assert [text.replace(" ", "")[:4] for text in texts("\n".join(lines))] == ["今天早上"] * 3


@either_format
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_cr_and_lf_end_a_line(markdown, end):
    document = f"\ufeffIt is\u2028one\x0cline.\x85Still it is.{end}{end}It is\x0bthe third."
    assert placed(document, markdown) == [
        (1, "It is one line."),
        (1, "Still it is."),
        (3, "It is the third."),
    ]


@either_format
@pytest.mark.parametrize(
    "lines",
    [
        ["my parcel is late", "where is my refund", "reset my password please"],
        ["Where is my order?", "The lid is cracked", "I was charged twice", "please call me"],
        ["My parcel is late", "Where is my refund", "I was charged twice."],
        [f"Please cancel the order that has the number {n}" for n in range(100, 130)],
        [f"please cancel the order that has the number {n}" for n in range(100, 130)],
        ["送餐太慢了", "味道很好下次再来", "包装破了"],
        STORY,
    ],
)
def test_a_text_per_line_stays_a_text_per_line(lines, markdown):
    assert split_sentences("\n".join(lines), markdown) == [
        Sentence(text, number, prose=True) for number, text in enumerate(lines, 1)
    ]


@either_format
def test_no_two_of_the_example_messages_are_merged(markdown):
    path = Path(__file__).parents[2] / "examples" / "support" / "train.csv"
    with path.open(encoding="utf-8", newline="") as file:
        messages = [row["text"] for row in csv.DictReader(file)]
    found = split_sentences("\n".join(messages), markdown)
    assert all(sentence.text in messages[sentence.line - 1] for sentence in found)
    assert len({sentence.line for sentence in found}) == len(messages)


def test_plain_list_items_are_separate():
    document = "Pack these:\n- a rope that is long enough\n  to reach\n- a lamp\n2) Go home."
    assert [line for line, text in placed(document) if text[0] in "PaG"] == [1, 2, 4, 5]
    assert placed(document)[1] == (2, "a rope that is long enough to reach")


@pytest.mark.parametrize(
    "fragment",
    [
        "CHAPTER IV.",
        "THE LOSS OF THE FERRY.",
        "The Loss of the Ferry.",
        "3.1 Results and discussion",
        "Why did the ferry sink on such a calm day in the middle of the summer\n=====",
        "## Why did it sink?",
        "[Margin: The ferry sinks. All are saved.]",
        "[Note 4: The owner denied this\nuntil his death]",
        "Figure 2. The ferry as it looked in spring. Note the mast.",
        "How the ferry was built, launched, sold and then lost ........ 12",
        "   I. THE FERRY.\n  II. THE STORM.\n III. THE ROCK.",
        "1. The early years\n2. Going to sea\n3. Coming home",
        "| the name of the port | the day we came | the crates we sold |",
        "the old north harbour    early in the spring    forty crates of lemons",
        "- 12 -",
        "第一章 出发",
    ],
)
def test_fragments_are_not_prose(fragment):
    story = " ".join(STORY)
    found = split_sentences(f"{story}\n\n{fragment}\n\n{story}")
    assert [sentence.text for sentence in found if sentence.prose] == STORY * 2
    assert len(found) > 2 * len(STORY)


@pytest.mark.parametrize(
    "sentence",
    [
        "They obeyed.",
        "Mary met Tom.",
        "WHERE IS MY ORDER?",
        "The reasons were these:",
        "It sank.[1]",
        "Table 2 shows the losses.",
        "(Nobody was hurt.)",
        "他们走了。",
        "The writer of this long sentence forgot to end it",
    ],
)
def test_short_or_unusual_sentences_are_prose(sentence):
    assert split_sentences(f"{' '.join(STORY)}\n\n{sentence}")[-1] == Sentence(sentence, 3, True)


MARKDOWN = """\
# Is it *fast*?

- [How do I start?](#start)

It is **very** fast &amp; [small][s]. Run `make
demo`, or see [the
guide](guide.md
"Guide"). That is <b
id=a>all</b> there is.\\
![A
chart](c.png) It ends here.

```python
print("This is code. It is left out.")
```

    So is this.

1. First we mix it.
2. Then we bake it.
   > It smells good.

| Step | Note |
|---|---|
| one | It is hot. |

<!-- This is hidden. -->

<p align="center">
It has <i>tags</i>.
</p>

[s]: small.md
"""


def test_markdown_keeps_its_words_and_line_numbers_and_loses_markup_and_code():
    assert split_sentences(MARKDOWN, markdown=True) == [
        Sentence("Is it fast?", 1, False),
        Sentence("How do I start?", 3, False),
        Sentence("It is very fast & small.", 5, True),
        Sentence("Run make demo, or see the guide.", 5, True),
        Sentence("That is all there is.", 8, True),
        Sentence("It ends here.", 11, True),
        Sentence("First we mix it.", 19, True),
        Sentence("Then we bake it.", 20, True),
        Sentence("It smells good.", 21, True),
        Sentence("Step | Note", 23, False),
        Sentence("one | It is hot.", 25, False),
        Sentence("It has tags.", 30, True),
    ]


def test_a_markdown_paragraph_with_no_full_stop_is_still_joined():
    assert texts("A fast classifier\nfor short texts", True) == [
        "A fast classifier for short texts"
    ]


@either_format
def test_a_giant_paragraph_splits_like_a_small_one(markdown):
    assert texts(" ".join(STORY * 200), markdown) == STORY * 200
    assert texts("今天下雨。" * 5000, markdown) == ["今天下雨。"] * 5000
    endless = "It goes on" + " and on with Mr. Lind" * 2000 + "."
    assert texts(f"{endless} It stops.", markdown) == [endless, "It stops."]


@either_format
@pytest.mark.parametrize("document", ["", " \n\r\n\t", "\ufeff", "---"])
def test_a_blank_document_has_no_sentences(document, markdown):
    assert split_sentences(document, markdown) == []


PIECES = [*"\n\n\n  \t\"“”'*_`[]()<>|#-\\!。好\xa0", "Word", "word", ". ", "](x)", "&#10;", "<b"]
documents = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


@either_format
@given(document=documents)
def test_sentences_are_tidy_and_in_order(document, markdown):
    found = split_sentences(document, markdown)
    assert all(s.text and s.text == " ".join(s.text.split()) for s in found)
    lines = [1, *(sentence.line for sentence in found), document.count("\n") + 1]
    assert lines == sorted(lines)


@given(document=documents)
def test_plain_text_loses_no_word_and_each_sentence_starts_on_its_line(document):
    found, lines = split_sentences(document), document.split("\n")
    assert sum(s.text.count("ord") for s in found) == document.count("ord")
    assert all(s.text.split()[0] in lines[s.line - 1] for s in found)


def test_a_real_book_gives_its_sentences_without_its_side_notes(shared):
    book = (shared / "data" / "history_of_julius_caesar.txt").read_bytes().decode()
    found, lines = split_sentences(book), book.split("\r\n")
    prose = [sentence.text for sentence in found if sentence.prose]
    assert 1800 < len(prose) < 2100
    assert not [text for text in prose if text.startswith(("[", "CHAPTER"))]
    assert sum(text[0].islower() for text in prose) < 10
    assert all(sentence.text.split()[0] in lines[sentence.line - 1] for sentence in found)


@either_format
def test_a_short_bulleted_item_is_prose_but_a_title_is_not(markdown):
    document = (
        f"The Free eBook of Tales from the Sea, by Mary Lind\n\n{STORY[0]}\n\n- Mend the nets\n"
    )
    document += f"\n{STORY[2]}\n"
    assert [each.prose for each in split_sentences(document, markdown)] == [False, True, True, True]
