// Package proc reads Linux's table of processes. Elsewhere the table is empty.
package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// List returns the ids of the processes that the caller can see, in rising order.
func List() (pids []int) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Stat is a part of /proc/PID/stat.
type Stat struct {
	Parent  int
	Threads int
	// Mapped is false for a kernel thread, and once the main thread has ended.
	Mapped bool
	// Loaded is false until exec has laid out the program and its environment.
	// gVisor never sets it.
	Loaded bool
	// EnvironBytes is 0 where the caller may not read the environment.
	EnvironBytes int
}

// ReadStat returns the zero Stat for a process that has gone.
func ReadStat(pid int) Stat {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))

	// Fields have their numbers in proc(5). The second is the name, which may hold anything.
	afterName := bytes.Fields(line[bytes.LastIndexByte(line, ')')+1:])
	field := func(number int) (value int) {
		if i := number - 3; i < len(afterName) {
			value, _ = strconv.Atoi(string(afterName[i]))
		}
		return value
	}
	return Stat{
		Parent:       field(4),
		Threads:      field(20),
		Mapped:       field(23) != 0,
		Loaded:       field(26) != 0,
		EnvironBytes: field(51) - field(50),
	}
}
