# Benchmarks beside other tools; docs/performance.md has the method. They want a quiet machine.
PEERS ?= snakemake==9.27.2 dvc==3.67.1 guidellm==0.8.1 aiperf==0.13.0 vllm
BENCH = PATH="$(CURDIR)/.tools/peers/bin:$$PATH" $(GO) test -run '^$$' -timeout 2h

.PHONY: bench bench-search bench-workloads peers

peers:
	internal/testing/benchmarks/install-peers.sh $(CURDIR)/.tools/peers $(PEERS)

bench: peers
	$(BENCH) ./internal/testing/benchmarks -bench 'Client|BenchmarkMemory|Agreement' -benchtime 1x
	$(BENCH) ./internal/testing/benchmarks -bench 'Step|Recheck' -benchtime 7x
	$(BENCH) ./steps/openai -bench GapError -benchtime 3x
	$(BENCH) ./steps/internal/gateway -bench .
	$(BENCH) ./internal/base/hash -bench Files -benchtime 5x

# Each runs in a process of its own, whose peak memory it reports. The first needs traces/ in $STUDY_TEST_DATA.
bench-workloads:
	for name in TraceLateness OpenSessions; do \
		$(BENCH) ./steps/measure -bench "$$name" -benchtime 1x || exit 1; done
	$(BENCH) ./internal/testing/benchmarks -bench TraceMemory -benchtime 1x
	$(BENCH) ./internal/testing/benchmarks -bench Overhead -benchtime 9x

# It mostly waits, for about 8 minutes.
bench-search:
	$(BENCH) ./steps/search -bench NoisyCapacity -benchtime 1x
