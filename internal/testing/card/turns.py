#!/usr/bin/env python3
"""Has `study` and `vllm bench serve` take turns on one running vLLM, and prints a JSON line for each turn.

Run it with vLLM's Python. Each line also has what the server counted in that turn, which tells a difference between
the clients' clocks from one in the work that they gave it.
"""

import argparse
import contextlib
import dataclasses
import io
import json
import logging
import os
import random
import subprocess
import urllib.request
from collections import Counter
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from vllm.benchmarks import serve
from vllm.benchmarks.datasets import RandomDataset
from vllm.tokenizers import get_tokenizer
from vllm.utils.argparse_utils import FlexibleArgumentParser

STUDY = os.environ.get("STUDY", "study")
# The server's histograms, of which a turn gives the mean.
HISTOGRAMS = {
    "ttft_s": "time_to_first_token_seconds", "queue_s": "request_queue_time_seconds", "prefill_s": "request_prefill_time_seconds",
    "tpot_s": "request_time_per_output_token_seconds", "prompt_tokens": "request_prompt_tokens",
    "computed_tokens": "request_prefill_kv_computed_tokens", "output_tokens": "request_generation_tokens",
    "step_tokens": "iteration_tokens_total",
}


@dataclasses.dataclass
class Load:
    concurrency: int
    requests: int
    input_tokens: int
    output_tokens: int
    spread: float


@dataclasses.dataclass
class Turn:
    root: str
    tokenizer: str
    load: Load
    folder: Path
    # These two are for `study` alone.
    request: str
    their_prompts: bool


@dataclasses.dataclass
class Figures:
    output_tok_s: float
    ttft_least_ms: float
    ttft_mean_ms: float
    ttft_median_ms: float
    tpot_mean_ms: float
    tpot_median_ms: float


def their_prompts(turn: Turn) -> Path:
    """Writes a suite of new prompts, since the server may still hold those of an earlier turn."""
    load = turn.load
    drawn = RandomDataset(random_seed=random.getrandbits(31)).sample(
        get_tokenizer(turn.tokenizer), load.requests,
        input_len=load.input_tokens, output_len=load.output_tokens, range_ratio={"input": 0, "output": load.spread},
    )
    rows = ({"prompt": row.prompt, "request": {"max_tokens": row.expected_output_len, "ignore_eos": True}} for row in drawn)
    suite = turn.folder / "prompts.jsonl"
    suite.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return suite


def ours(turn: Turn) -> Figures:
    variables = {"url": turn.root + "/v1", "request": turn.request, **dataclasses.asdict(turn.load)}
    if turn.their_prompts:
        variables["prompts"] = their_prompts(turn)
    command = [STUDY, "run", str(Path(__file__).with_suffix(".jsonnet")), "--runtime", "host", "--json"]
    command += [word for name, value in variables.items() for word in ("-V", f"{name}={value}")]
    results = json.loads(subprocess.check_output([*command, "--dir", turn.folder / "bundle"]))["results"]
    got = results["figures"]["all"]["load"]
    ttft, tpot = got["ttft_ms"], got["tpot_ms"]
    return Figures(results["load"]["pass_tok_s"], ttft["min"], ttft["mean"], ttft["median"], tpot["mean"], tpot["median"])


def theirs(turn: Turn) -> Figures:
    """Calls what `vllm bench serve` calls, which spares each turn the command's imports."""
    load = turn.load
    parser = FlexibleArgumentParser()
    serve.add_cli_args(parser)
    flags = {
        "base-url": turn.root, "tokenizer": turn.tokenizer, "dataset-name": "random", "temperature": 0, "seed": random.getrandbits(31),
        "max-concurrency": load.concurrency, "num-prompts": load.requests, "result-dir": turn.folder,
        "random-input-len": load.input_tokens, "random-output-len": load.output_tokens,
        "random-range-ratio": json.dumps({"input": 0, "output": load.spread}),
    }
    words = ["--disable-tqdm", "--save-result", "--save-detailed", *(f"--{name}={value}" for name, value in flags.items())]
    with contextlib.redirect_stdout(io.StringIO()):
        got = serve.main(parser.parse_args(words))
    if got["completed"] != load.requests:
        raise SystemExit(f"vllm bench serve got {got['completed']} of {load.requests} replies")
    times = (got[key] for key in ["mean_ttft_ms", "median_ttft_ms", "mean_tpot_ms", "median_tpot_ms"])
    return Figures(got["output_throughput"], 1000 * min(got["ttfts"]), *times)


def counters(root: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    with urllib.request.urlopen(root + "/metrics") as page:
        for family in text_string_to_metric_families(page.read().decode()):
            for sample in family.samples:
                totals[sample.name.removeprefix("vllm:")] += sample.value
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", help="the server, as http://HOST:PORT")
    parser.add_argument("tokenizer", help="the model's folder")
    parser.add_argument("out", type=Path, help="a new folder, for each turn's requests")
    parser.add_argument("levels", nargs="+", metavar="CONCURRENCY:REQUESTS")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--input-tokens", type=int, default=512)
    parser.add_argument("--output-tokens", type=int, default=64)
    parser.add_argument("--spread", type=float, default=0, help="the share by which a reply's length may differ from that")
    parser.add_argument("--request", default="{}", help="more fields for the requests of `study`, as JSON")
    parser.add_argument("--their-prompts", action="store_true", help="give `study` prompts from the other client's generator")
    args = parser.parse_args()

    # vLLM logs to the standard output.
    logging.getLogger("vllm").setLevel(logging.ERROR)
    for number in range(args.rounds):
        for level in args.levels:
            concurrency, requests = map(int, level.split(":"))
            load = Load(concurrency, requests, args.input_tokens, args.output_tokens, args.spread)
            # Every other round goes backwards, so that a steady drift cancels.
            for client in (ours, theirs) if number % 2 == 0 else (theirs, ours):
                folder = args.out.resolve() / f"{number}-{concurrency}-{client.__name__}"
                folder.mkdir(parents=True)
                before = counters(args.root)
                figures = client(Turn(args.root, args.tokenizer, load, folder, args.request, args.their_prompts))
                grown = counters(args.root) - before

                server = {key: grown[name + "_sum"] / grown[name + "_count"] for key, name in HISTOGRAMS.items()}
                server |= {"requests": grown["request_success_total"], "preemptions": grown["num_preemptions_total"]}
                line = {"round": number, "client": client.__name__, "concurrency": concurrency, **dataclasses.asdict(figures)}
                print(json.dumps({**line, "server": server}), flush=True)


if __name__ == "__main__":
    main()
