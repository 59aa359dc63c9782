#!/bin/sh
# Finds a llama.cpp, runs the quickstart into runs/quickstart, and verifies it.
set -eu
study=${1:-study}
here=$(dirname "$0")
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/study-demo/llama.cpp
set --

if ! command -v llama-server >/dev/null && [ ! -x "$prefix/bin/llama-server" ]; then
	for conda in micromamba mamba conda; do
		command -v "$conda" >/dev/null || continue
		echo "installing llama.cpp from conda-forge into $prefix" >&2
		"$conda" create -y -q -p "$prefix" --override-channels -c conda-forge 'llama.cpp=*=cpu*' >&2 && break
	done
fi
if ! command -v llama-server >/dev/null; then
	if [ -x "$prefix/bin/llama-server" ]; then
		PATH=$PATH:$prefix/bin
	else
		echo "no llama-server on PATH: using the official image" >&2
		set -- -V image=ghcr.io/ggml-org/llama.cpp:server
	fi
fi

"$study" run "$here/study.jsonnet" "$@"
echo
"$study" verify runs/quickstart
