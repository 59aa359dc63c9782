#!/usr/bin/env python3
"""Checks `gpu_joules_per_token` against NVML, as another program reads it.

With no argument it prints readings of the first card until it is stopped. Given those readings and
the folder of an attempt that ran meanwhile, it prints both figures for each repetition that has one.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np


def watch() -> None:
    import pynvml

    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(0)
    while True:
        millijoules, milliwatts = pynvml.nvmlDeviceGetTotalEnergyConsumption(card), pynvml.nvmlDeviceGetPowerUsage(card)
        print(round(time.time() * 1000), millijoules, milliwatts, flush=True)
        time.sleep(0.1)


def compare(readings: Path, attempt: Path) -> None:
    unix_ms, millijoules, milliwatts = np.loadtxt(readings, unpack=True)
    zeros = {span["repetition"]: span["zero_unix_ms"] for span in json.loads((attempt / "observed.json").read_bytes())["spans"]}
    for repetition in json.loads((attempt / "result.json").read_bytes())["repetitions"]:
        ours = repetition.get("gpu_joules_per_token")
        if ours is None:
            continue
        (window,) = repetition["windows"]
        start, end = (zeros[repetition["repetition"]] + window[edge] for edge in ("from_ms", "to_ms"))
        counter = (np.interp(end, unix_ms, millijoules) - np.interp(start, unix_ms, millijoules)) / (end - start)
        sensor = milliwatts[(unix_ms >= start) & (unix_ms <= end)].mean() / 1000
        rate = repetition["output_tok_s"]
        print(f"{(end - start) / 1000:.1f} s: study {ours:.5f} J, counter {counter / rate:.5f} J, power sensor {sensor / rate:.5f} J")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readings", type=Path, nargs="?")
    parser.add_argument("attempt", type=Path, nargs="?")
    args = parser.parse_args()
    if args.readings is None:
        watch()
    elif args.attempt is None:
        parser.error("give the attempt's folder too")
    else:
        compare(args.readings, args.attempt)


if __name__ == "__main__":
    main()
