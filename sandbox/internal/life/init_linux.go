package life

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Init is the first process of a container's PID namespace. Killing it kills
// the whole container.
type Init struct {
	process *os.Process
	proc    string
}

// Adopt takes hold of a container's first process before its command starts, so
// that a later signal cannot reach another process with the same number.
func Adopt(pid int) (*Init, error) {
	if pid <= 1 {
		return nil, errors.New("the container has no process")
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return nil, err
	}
	// runc widens the CPU affinity, which would undo taskset and Slurm's binding.
	var cpus unix.CPUSet
	if unix.SchedGetaffinity(0, &cpus) == nil {
		_ = unix.SchedSetaffinity(pid, &cpus)
	}
	return &Init{process, fmt.Sprintf("/proc/%d", pid)}, nil
}

// Signal sends sig, unless the process is gone.
func (i *Init) Signal(sig syscall.Signal) { _ = i.process.Signal(sig) }

// Deaf reports whether SIGTERM has its default action, which the kernel does
// not carry out for the first process of a namespace.
func (i *Init) Deaf() bool {
	status, err := os.ReadFile(i.proc + "/status")
	if err != nil {
		return false
	}
	for _, name := range []string{"SigCgt", "SigBlk", "SigIgn"} {
		if mask, err := strconv.ParseUint(field(status, name), 16, 64); err != nil || mask&(1<<(syscall.SIGTERM-1)) != 0 {
			return false
		}
	}
	// A thread in sigwait shows the signals that it waits for as unblocked.
	waiting, _ := os.ReadFile(i.proc + "/wchan")
	return !strings.Contains(string(waiting), "sigtimedwait")
}

// field returns the first word after "name:" in a file of /proc, or "".
func field(file []byte, name string) string {
	_, rest, _ := strings.Cut(string(file), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return word
}
