"""Each classifier behind one interface. `prepare` is work that its timings are not charged for."""

import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import sentcnn

ENCODER = "intfloat/e5-small-v2"


class Peer:
    def __init__(self, seed=0, threads=1):
        self.seed, self.threads = seed, threads

    def prepare(self, texts):
        return [text.encode().decode() for text in texts]  # new strings: nothing is cached in them

    def probabilities(self, texts):
        return self.model.predict_proba(texts)

    def predict(self, texts):
        return self.model.predict(texts)


class Sentcnn(Peer):
    """The default recipe, calibration included."""

    def train(self, texts, labels):
        self.model = sentcnn.train(texts, labels, seed=self.seed, threads=self.threads)


class FastText(Peer):
    """epoch=25, lr=0.5, wordNgrams=2, on text already in lower case with punctuation split off."""

    def prepare(self, texts):
        split = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|[^\w\s]").findall
        return [" ".join(split(text.lower())) for text in texts]

    def train(self, texts, labels):
        import fasttext

        names = sorted(set(labels))
        tags = {name: f"__label__{number}" for number, name in enumerate(names)}
        self.names = dict(zip(tags.values(), names, strict=True))
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "train.txt")
            lines = (f"{tags[label]} {text}\n" for text, label in zip(texts, labels, strict=True))
            path.write_text("".join(lines), encoding="utf-8")
            options = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "verbose": 0, "seed": self.seed}
            self.model = fasttext.train_supervised(str(path), thread=self.threads, **options)

    def probabilities(self, texts):
        return self.model.predict(texts)  # only the top one, which is its fastest call

    def answers(self, texts):
        return [self.names[tags[0]] for tags in self.model.predict(texts)[0]]


class Model2Vec(Peer):
    """Its classifier, over a 256-dimension distillation of the encoder whose vectors we use."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.static = _distilled()

    def train(self, texts, labels):
        from model2vec.train import StaticModelForClassification

        classifier = StaticModelForClassification.from_static_model(model=self.static)
        self.model = classifier.fit(texts, labels, random_seed=self.seed).to_pipeline()


@cache
def _distilled():
    from model2vec.distill import distill

    return distill(ENCODER, pca_dims=256)


class Svm(Peer):
    """LinearSVC(C=0.5) on sublinear TF-IDF of word 1-2-grams and char_wb 2-5-grams."""

    def train(self, texts, labels):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline, make_union
        from sklearn.svm import LinearSVC

        features = make_union(
            TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        )
        self.model = make_pipeline(features, LinearSVC(C=0.5, random_state=self.seed))
        self.model.fit(texts, labels)

    def probabilities(self, texts):
        return self.model.decision_function(texts)


PEERS = {"sentcnn": Sentcnn, "fastText": FastText, "model2vec": Model2Vec, "SVM": Svm}


def accuracy(peer, texts, labels):
    answers = getattr(peer, "answers", peer.predict)(peer.prepare(texts))
    return 100 * np.mean([a == b for a, b in zip(answers, labels, strict=True)])


def train_wildml_in_pytorch(texts, labels, epochs):
    """The `wildml` network as PyTorch users write it: fused Adam, and padding by the batch."""
    import torch
    from torch import nn

    words, names = {}, sorted(set(labels))
    split = FastText().prepare(texts)
    rows = [torch.tensor([words.setdefault(w, len(words) + 1) for w in t.split()]) for t in split]
    targets = torch.tensor([names.index(label) for label in labels])
    embedding = nn.Embedding(len(words) + 1, 128, padding_idx=0)
    convolutions = nn.ModuleList(nn.Conv1d(128, 128, width) for width in (3, 4, 5))
    output = nn.Sequential(nn.Dropout(0.5), nn.Linear(384, len(names)))
    parameters = nn.ModuleList([embedding, convolutions, output]).parameters()
    optimiser = torch.optim.Adam(parameters, 1e-3, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(rows)).split(64):
            ids = nn.utils.rnn.pad_sequence([rows[row] for row in batch], batch_first=True)
            vectors = embedding(ids).transpose(1, 2)
            peaks = torch.cat([layer(vectors).relu().amax(2) for layer in convolutions], 1)
            optimiser.zero_grad()
            nn.functional.cross_entropy(output(peaks), targets[batch]).backward()
            optimiser.step()
