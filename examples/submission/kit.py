"""The benchmark's own scoring: kit.py SUITE RECORDS SCORES.

A question counts if the engine gave the right answer a probability of at least 0.6. The
scores are published, so they say only how many did: that probability would name the answer.
"""

import json
import sys
from pathlib import Path
from typing import TypedDict

SURE = 0.6


class Answer(TypedDict, total=False):
    probability: float
    probabilities: dict[str, float]


def belief(answer: Answer, right: str | bool) -> float:
    """Returns the probability that the engine gave to the right answer."""
    if isinstance(right, bool):
        return answer["probability"] if right else 1 - answer["probability"]
    return answer["probabilities"][right]


def main(suite: Path, records: Path, scores: Path) -> None:
    with suite.open(encoding="utf-8") as rows:
        keys: dict[str, dict[str, str | bool]] = {row["id"]: row["answer"] for row in map(json.loads, rows)}
    with records.open(encoding="utf-8") as lines, scores.open("w", encoding="utf-8") as out:
        for record in map(json.loads, lines):
            if record.get("counted") is False:
                continue
            key = keys[record["id"]]
            sure = 0
            if record["status"] == "ok":
                sure = sum(belief(record["answers"][question], right) >= SURE for question, right in key.items())
            row = {"id": record["id"], "scores": {"sure": sure / len(key)}, "score_weights": {"sure": len(key)}}
            print(json.dumps(row), file=out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
