"""Test accuracy of the default recipe beside its peers, as Markdown tables.

    SENTCNN_DATA=/path/to/data python benchmarks/accuracy.py [--peers NAME...] [--sets NAME...]

Our figures are means of three seeds, and a peer's are of one. With --few, each is the mean of five
draws of 10 training rows per label.
"""

import argparse
from statistics import fmean

import numpy as np
from corpora import SIX, read
from peers import PEERS, accuracy

OTHERS = ["subj", "sst5", "mpqa", "swda", "imdb_5k", "zh_waimai", "de_germeval18"]
FEW = ["trec", "banking77", "tweet_emotion"]


def draw(texts, labels, seed):
    random, column = np.random.default_rng(seed), np.array(labels)
    rows = [random.permutation(np.flatnonzero(column == label))[:10] for label in np.unique(column)]
    rows = random.permutation(np.concatenate(rows))
    return [texts[row] for row in rows], [labels[row] for row in rows]


def score(peer_name, name, few):
    scores = []
    for seed in range(5 if few else 3 if peer_name == "sentcnn" else 1):
        texts, labels = draw(*read(name, "train"), seed) if few else read(name, "train")
        peer = PEERS[peer_name](seed)
        peer.train(peer.prepare(texts), labels)
        scores.append(accuracy(peer, *read(name, "test")))
    return fmean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--sets", nargs="+", choices=SIX + OTHERS)
    parser.add_argument("--few", action="store_true")
    arguments = parser.parse_args()
    groups = [arguments.sets] if arguments.sets else [FEW] if arguments.few else [SIX, OTHERS]
    for names in groups:
        print("\n| |", " | ".join(names), "| mean |\n|" + "---|" * (len(names) + 2))
        for peer in arguments.peers:
            scores = [score(peer, name, arguments.few) for name in names]
            cells = " | ".join(f"{value:.1f}" for value in scores)
            print(f"| {peer} | {cells} | {fmean(scores):.2f} |", flush=True)


if __name__ == "__main__":
    main()
