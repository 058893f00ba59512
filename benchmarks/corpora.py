"""The public data sets, found through SENTCNN_DATA."""

import csv
import os
import sys
from functools import cache
from pathlib import Path

SIX = ["trec", "mr", "sst2", "cr", "banking77", "tweet_emotion"]


def folder():
    if not os.environ.get("SENTCNN_DATA"):
        sys.exit("Set SENTCNN_DATA to the folder that holds data/.")
    return Path(os.environ["SENTCNN_DATA"], "data")


@cache
def read(name, *splits):
    """The texts and the labels of these splits. A goemotions row has a list of labels."""
    rows = []
    for split in splits:
        with (folder() / name / f"{split}.csv").open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    labels = [row["label"].split("|") if name == "goemotions" else row["label"] for row in rows]
    return [row["text"] for row in rows], labels
