import bz2
import gzip
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sentcnn.errors import VectorsError
from sentcnn.progress import Progress
from sentcnn.vectors.word_files import read_word_vectors

WORDS = ["the", "1984", "café", "#", "nan", "猫", "a\x85b", "a\xa0b"]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype(np.float32)


def glove(words=WORDS, vectors=VECTORS):
    rows = zip(words, vectors.tolist(), strict=True)
    text = "".join(f"{word} {' '.join(map(repr, vector))}\n" for word, vector in rows)
    return text.encode(errors="surrogateescape")


def vec(words=WORDS, vectors=VECTORS):
    return b"%d %d\n" % vectors.shape + glove(words, vectors)


def binary(words=WORDS, vectors=VECTORS, end=b""):
    return b"%d %d\n" % vectors.shape + b"".join(
        word.encode(errors="surrogateescape") + b" " + vector.astype("<f4").tobytes() + end
        for word, vector in zip(words, vectors, strict=True)
    )


def binary_lines(words=WORDS, vectors=VECTORS):
    return binary(words, vectors, b"\n")


every_format = pytest.mark.parametrize("write", [glove, vec, binary, binary_lines])


class Recorder(Progress):
    def __init__(self):
        self.updates, self.notes = [], []

    def update(self, stage, done, total):
        self.updates.append((done, total))

    def note(self, message):
        self.notes.append(message)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "words.data"

    def read(content, keep=lambda word: True, **options):
        path.write_bytes(content)
        return read_word_vectors(path, keep, **options)

    return read


def assert_read(found, words=WORDS, vectors=VECTORS):
    assert found[0] == words
    np.testing.assert_array_equal(found[1], vectors, strict=True)


def many(rows, dimensions):
    vectors = np.random.default_rng(0).integers(-99, 99, (rows, dimensions)).astype(np.float32)
    return [f"word{row}" for row in range(rows)], vectors / 8


@every_format
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_each_format_is_told_by_its_content(read, write, pack):
    assert_read(read(pack(write())))


@every_format
@given(
    vectors=arrays(
        np.float32,
        st.tuples(st.integers(1, len(WORDS)), st.integers(2, 6)),
        elements=st.floats(allow_nan=False, allow_infinity=False, width=32),
    )
)
def test_any_finite_vectors_come_back_exactly(read, write, vectors):
    words = WORDS[: len(vectors)]
    assert_read(read(write(words, vectors)), words, vectors)


def test_binary_numbers_that_look_like_spaces_and_newlines_are_numbers(read):
    vectors = np.frombuffer(b"1\n ? \n\r?\n\n\n?    ", "<f4").reshape(2, 2)
    assert_read(read(binary(["a", "b"], vectors) + b"\n"), ["a", "b"], vectors)


@every_format
def test_only_kept_words_come_back_in_file_order(read, write):
    assert_read(read(write(), {"猫", "1984"}.__contains__), ["1984", "猫"], VECTORS[[1, 5]])
    assert_read(read(write(), lambda word: False), [], VECTORS[:0])


@every_format
def test_a_repeated_word_keeps_its_first_vector(read, write):
    assert_read(read(write(["a", "b", "a"], VECTORS[:3])), ["a", "b"], VECTORS[:2])


@every_format
def test_a_word_that_is_not_utf8_is_left_out_with_a_note(read, write):
    progress = Recorder()
    found = read(write(["caf\udcc3", "tea"], VECTORS[:2]), progress=progress)
    assert_read(found, ["tea"], VECTORS[1:2])
    assert progress.notes == ["Left out 1 of the vectors' 2 words, as they are not UTF-8."]


@pytest.mark.parametrize("write", [glove, vec])
@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b" \n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.replace(b"\n", b"\n "),
        lambda data: data.replace(b" ", b"\t"),
        lambda data: data.replace(b" ", b"  "),
        lambda data: data.replace(b"the ", b"the\t"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\n" + data,
        lambda data: data.rstrip(),
    ],
)
def test_a_text_file_reads_the_same_however_it_was_saved(read, write, save):
    assert_read(read(save(write(WORDS[:6], VECTORS[:6]))), WORDS[:6], VECTORS[:6])


@pytest.mark.parametrize("write", [glove, vec])
def test_a_word_may_hold_spaces(read, write):
    words = [". . .", ".", "at name@example.com", "to infinity", "top 10 list"]
    assert_read(read(write(words, VECTORS[:5])), words, VECTORS[:5])


@pytest.mark.parametrize("blank", ["", " ", "\t", "\x85"])
def test_a_blank_word_is_left_out(read, blank):
    assert_read(read(vec(["a", blank, "b"], VECTORS[:3])), ["a", "b"], VECTORS[[0, 2]])


def test_the_numbers_of_an_unwanted_word_are_not_parsed(read):
    assert read(b"a 1 2\nb x y\n", "a".__eq__)[1].tolist() == [[1, 2]]


@every_format
def test_a_long_file_is_read_whole_with_rising_progress(read, write):
    words, vectors = many(6000, 100)
    content, progress = write(words, vectors), Recorder()
    assert_read(read(content, progress=progress), words, vectors)
    assert len(progress.updates) > 2
    assert progress.updates == sorted(progress.updates)
    assert progress.updates[-1] == (len(content), len(content))


@pytest.mark.parametrize("write", [glove, binary])
def test_memory_does_not_grow_with_the_words_left_out(read, write):
    peaks = []
    for rows in (6000, 24000):
        content = write(*many(rows, 100))
        tracemalloc.start()
        read(content, "word7".__eq__)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2**20


@pytest.mark.parametrize("keep", [lambda word: True, lambda word: False])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2 3\nb 1 2\n", "2 values after 'b' on line 2, but its first row has 3"),
        (b"a 1 2\n\nb 1 2 3\n", "3 values after 'b' on line 3, but its first row has 2"),
        (b"a .1 .2\nb .1 .2c .1 .2\n", "4 values after 'b' on line 2"),
        (b"2 3\na 1 2\nb 1 2\n", "2 values after 'a' on line 2, but its header says 3"),
        (b"3 2\na 1 2\nb 1 2\n", "holds 2 words, but its header says 3"),
        (b"1 2\na 1 2\nb 1 2\n", "holds 2 words, but its header says 1"),
        (b"a 1 2\n" + b"\0" * 2**21, "over a million characters on line 2"),
        (binary()[:-1], "cut or damaged at entry 8 of 8"),
        (binary_lines().replace(b"8 4", b"8 3", 1), "cut or damaged at entry 2 of 8"),
        (gzip.compress(glove())[:-20], "cut or damaged gzip"),
        (gzip.compress(binary())[:-8] + bytes(8), "cut or damaged gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_or_ragged_file_is_refused_whichever_words_are_kept(read, content, message, keep):
    with pytest.raises(VectorsError, match=rf"words\.data .*{message}.* again"):
        read(content, keep)


def test_a_binary_file_cut_anywhere_is_refused(read):
    content = binary()
    for length in range(len(content)):
        with pytest.raises(VectorsError):
            read(content[:length])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 1 nan\n", "nan in the vector of 'b' on line 2"),
        (b"a 1 2\nb -1e39 1\n", "-inf in the vector of 'b' on line 2"),
        (binary(["a"], np.array([[1, np.inf]])), "inf in the vector of 'a' at entry 1"),
        (b"2 2\na 1 2\nb 0,5 1\n", "'0,5' on line 3"),
        (b"a 1 2\nb 1_0 1\n", "'1_0' on line 2"),
        (b"a 1 2\nb  1\n", "1 values after 'b' on line 2"),
    ],
)
def test_a_value_that_is_not_a_finite_number_is_named(read, content, message):
    with pytest.raises(VectorsError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no vectors"),
        (b"10 300\n", "holds no vectors"),
        (gzip.compress((793712314).to_bytes(4, "little") + bytes(99)), r"fastText model.*\.vec"),
        (b"PK\x03\x04" + bytes(99), "zip archive. Unpack"),
        (bz2.compress(glove()), "bzip2 or xz. Unpack"),
        (pickle.dumps(WORDS), "save_word2vec_format"),
        (glove().decode().encode("utf-16"), "Save it as UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>\n", "starts with '<!DOCTYPE html>'.* GloVe"),
        (b"a fine film\t1\na dull one\t0\n", "not a word and its numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_refused_with_a_remedy(read, content, message):
    with pytest.raises(VectorsError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["absent.vec", "."])
def test_a_missing_file_or_a_folder_is_refused(tmp_path, name):
    with pytest.raises(VectorsError, match="Cannot read"):
        read_word_vectors(tmp_path / name, bool)


@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("euclidean_vectors.bin", (2747, 10), 0.421453),
        ("lee_fasttext.vec", (1762, 10), -0.65992),
        ("test_glove.txt", (76, 50), 0.418),
    ],
)
def test_files_written_by_the_real_tools_are_read(shared, name, shape, first):
    words, vectors = read_word_vectors(shared / "vectors" / name, bool)
    assert (words[0], len(words), vectors.shape) == ("the", shape[0], shape)
    assert vectors[0, 0] == pytest.approx(first, abs=1e-6)
