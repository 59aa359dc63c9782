"""Writes the round's suite: harbour logs of set lengths, each with a request for a long report.

The phrases are model-written. The same arguments always give the same file.
"""

import argparse
import hashlib
import json
from pathlib import Path

SHIPS = ["Heron", "Marigold", "North Star", "Osprey", "Petrel", "Silver Fox", "Tern", "Wanderer"]
EVENTS = ["unloaded", "took on", "was waiting for", "lost", "sold", "sent back"]
GOODS = ["timber", "salt", "grain", "coal", "wool", "copper", "rope", "fish", "tea"]
WEATHER = ["in thick fog", "under a clear sky", "in heavy rain", "against a strong wind", "before dawn"]
TASK = "Write a report of at least 1000 words on the trade in this harbour, ship by ship."
# A tier is a rough length: what a line really costs depends on the tokenizer.
TOKENS_A_LINE = 22


def line(row: str, day: int) -> str:
    draw = hashlib.sha256(f"{row}:{day}".encode()).digest()
    ship, event, goods, weather = (words[draw[i] % len(words)] for i, words in enumerate([SHIPS, EVENTS, GOODS, WEATHER]))
    return f"Day {day}: the {ship} {event} {2 + draw[4]} tons of {goods} {weather}."


def prompt(row: str, tokens: int) -> str:
    days = range(1, max(2, tokens // TOKENS_A_LINE))
    return "\n".join([f"Harbour log {row}", *(line(row, day) for day in days), "", TASK])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--each", type=int, required=True, help="prompts in a tier")
    parser.add_argument("tiers", nargs="+", metavar="NAME=TOKENS")
    args = parser.parse_args()
    with args.out.open("w", encoding="utf-8") as out:
        for tier in args.tiers:
            name, _, tokens = tier.partition("=")
            for number in range(1, args.each + 1):
                row = f"{name}-{number}"
                print(json.dumps({"id": row, "tier": name, "prompt": prompt(row, int(tokens))}), file=out)


if __name__ == "__main__":
    main()
