// Package benchmarks sets the whole study program beside other tools.
// docs/performance.md has the method and the figures.
package benchmarks

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// cost is what a command and all its descendants used.
type cost struct {
	wall, cpu time.Duration
	// peakMB is the most that they held at once, shared pages counted once.
	peakMB float64
	output string
}

// measure runs cmd to its end. The kernel's count leaves out children that
// nobody waited for, so the CPU time is the larger of it and of what was seen.
func measure(b *testing.B, cmd *exec.Cmd) cost {
	b.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 5*time.Second
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	var c cost
	ticks := map[int]int{}
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			kib := 0
			for _, pid := range family(cmd.Process.Pid) {
				kib += pss(pid)
				ticks[pid] = max(ticks[pid], cpuTicks(pid))
			}
			c.peakMB = max(c.peakMB, float64(kib)*1024/1e6)
		case err := <-done:
			c.wall, c.output = time.Since(began), output.String()
			if err != nil {
				b.Fatalf("%s: %v\n%s", cmd, err, c.output[max(0, len(c.output)-3000):])
			}
			for _, n := range ticks {
				c.cpu += time.Duration(n) * 10 * time.Millisecond
			}
			c.cpu = max(c.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
			return c
		}
	}
}

func family(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(data)) {
			child, _ := strconv.Atoi(field)
			pids = append(pids, family(child)...)
		}
	}
	return pids
}

func pss(pid int) (kib int) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, rest, _ := strings.Cut(string(data), "\nPss:")
	_, _ = fmt.Sscan(rest, &kib)
	return kib
}

func cpuTicks(pid int) int {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return user + system
}

// wallMS runs a command with nothing watching it, and returns its milliseconds.
func wallMS(b *testing.B, cmd *exec.Cmd) float64 {
	b.Helper()
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return float64(time.Since(began).Microseconds()) / 1000
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// peer returns a command of another tool, which is told to report to nobody.
func peer(b *testing.B, dir, name string, args ...string) *exec.Cmd {
	b.Helper()
	if _, err := exec.LookPath(name); err != nil {
		b.Skipf("%s is not on PATH", name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "DVC_NO_ANALYTICS=1", "DO_NOT_TRACK=1", "VLLM_NO_USAGE_STATS=1", "HF_HUB_DISABLE_TELEMETRY=1")
	return cmd
}
