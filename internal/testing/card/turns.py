#!/usr/bin/env python3
"""Has `study` and `vllm bench serve` take turns on one running vLLM, and prints a JSON line for each turn.

Run it with vLLM's Python. Each line also has the server's own mean time to the first token in that turn,
which tells a difference between the clients from one in the server's speed.
"""

import argparse
import contextlib
import dataclasses
import io
import json
import os
import random
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from vllm.benchmarks import serve
from vllm.utils.argparse_utils import FlexibleArgumentParser

STUDY = os.environ.get("STUDY", "study")
FIRST_TOKEN = "vllm:time_to_first_token_seconds"


@dataclasses.dataclass
class Load:
    concurrency: int
    requests: int
    input_tokens: int
    output_tokens: int


@dataclasses.dataclass
class Figures:
    output_tok_s: float
    ttft_least_ms: float
    ttft_mean_ms: float
    ttft_median_ms: float
    tpot_mean_ms: float
    tpot_median_ms: float


def ours(root: str, load: Load) -> Figures:
    variables = {"url": root + "/v1", **dataclasses.asdict(load)}
    command = [STUDY, "run", str(Path(__file__).with_suffix(".jsonnet")), "--runtime", "host", "--json"]
    command += [word for name, value in variables.items() for word in ("-V", f"{name}={value}")]
    with tempfile.TemporaryDirectory() as folder:
        results = json.loads(subprocess.check_output([*command, "--dir", folder]))["results"]
    got = results["figures"]["all"]["load"]
    ttft, tpot = got["ttft_ms"], got["tpot_ms"]
    return Figures(results["load"]["pass_tok_s"], ttft["min"], ttft["mean"], ttft["median"], tpot["mean"], tpot["median"])


def theirs(root: str, load: Load, tokenizer: str) -> Figures:
    """Calls what `vllm bench serve` calls, which spares each turn the command's imports."""
    parser = FlexibleArgumentParser()
    serve.add_cli_args(parser)
    flags = {
        "base-url": root, "tokenizer": tokenizer, "dataset-name": "random", "temperature": 0, "seed": random.getrandbits(31),
        "max-concurrency": load.concurrency, "num-prompts": load.requests,
        "random-input-len": load.input_tokens, "random-output-len": load.output_tokens,
    }
    with contextlib.redirect_stdout(io.StringIO()):
        got = serve.main(parser.parse_args(["--disable-tqdm", "--save-detailed", *(f"--{name}={value}" for name, value in flags.items())]))
    if got["completed"] != load.requests:
        raise SystemExit(f"vllm bench serve got {got['completed']} of {load.requests} replies")
    times = (got[key] for key in ["mean_ttft_ms", "median_ttft_ms", "mean_tpot_ms", "median_tpot_ms"])
    return Figures(got["output_throughput"], 1000 * min(got["ttfts"]), *times)


def first_tokens(root: str) -> tuple[float, float]:
    """Returns the server's total seconds to a first token, and the number of requests in it."""
    with urllib.request.urlopen(root + "/metrics") as page:
        samples = [s for family in text_string_to_metric_families(page.read().decode()) for s in family.samples]
    seconds, count = (sum(s.value for s in samples if s.name == FIRST_TOKEN + part) for part in ("_sum", "_count"))
    return seconds, count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", help="the server, as http://HOST:PORT")
    parser.add_argument("tokenizer", help="the model's folder")
    parser.add_argument("levels", nargs="+", metavar="CONCURRENCY:REQUESTS")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--input-tokens", type=int, default=512)
    parser.add_argument("--output-tokens", type=int, default=64)
    args = parser.parse_args()

    for number in range(args.rounds):
        for level in args.levels:
            concurrency, requests = map(int, level.split(":"))
            load = Load(concurrency, requests, args.input_tokens, args.output_tokens)
            # Every other round goes backwards, so that a steady drift cancels.
            for client in ("study", "vllm") if number % 2 == 0 else ("vllm", "study"):
                seconds_before, count_before = first_tokens(args.root)
                figures = ours(args.root, load) if client == "study" else theirs(args.root, load, args.tokenizer)
                seconds, count = first_tokens(args.root)
                served = count - count_before
                turn = {"round": number, "client": client, "concurrency": concurrency, **dataclasses.asdict(figures)}
                print(json.dumps({**turn, "served": served, "server_ttft_mean_ms": 1000 * (seconds - seconds_before) / served}), flush=True)


if __name__ == "__main__":
    main()
