package session

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"

	"github.com/study-tool/study/sandbox/internal/proc"
)

// marks are the variables by which a process belongs to a folder. Podman hands
// conmon and its clean-up command little of its environment but CONTAINERS_CONF.
var marks = []string{Mark, "CONTAINERS_CONF", "STUDY_IN"}

// doubt bounds the wait, after the last kill, for processes that show no whole
// environment. One may be a stranger's, and hung in exec.
const doubt = 5 * time.Second

// KillMarked kills each process whose environment marks it as belonging to dir
// or to a folder in it, and returns once none is left.
func KillMarked(dir string) error {
	s := search{dir: dir, settled: map[int]bool{os.Getpid(): true}, execShows: proc.ReadStat(os.Getpid()).Loaded}
	lastKill := time.Now()
	if !eventually(func() bool {
		killed, unsure := s.pass()
		if killed {
			lastKill = time.Now()
			return false
		}
		return !unsure || time.Since(lastKill) > doubt
	}) {
		return fmt.Errorf("processes of %s outlived SIGKILL", dir)
	}
	return nil
}

// search looks for the processes of dir. A pass that finds none proves nothing by
// itself: a daemon starts by fork and exec, and can be missed in either.
type search struct {
	dir string
	// settled holds the processes that have ended or are strangers.
	settled map[int]bool
	// execShows is whether this kernel's [proc.Stat] tells of an exec under way.
	execShows bool
}

// pass kills the marked processes that it finds, and is unsure if it may have missed one.
func (s *search) pass() (killed, unsure bool) {
	// The newest go first, before they can fork again.
	for _, pid := range slices.Backward(proc.List()) {
		if s.settled[pid] {
			continue
		}
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if marked(environ, s.dir) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = true
			continue
		}

		stat := proc.ReadStat(pid)
		switch {
		case !stat.Mapped:
			// It may have forked after the list was made. A thread that is left may be in exec.
			s.settled[pid] = stat.Threads <= 1
			unsure = true
		case s.execShows && (!stat.Loaded || stat.EnvironBytes > len(environ)):
			// An exec hid its environment, or cut the reading short.
			unsure = true
		default:
			s.settled[pid] = true
		}
	}
	return killed, unsure
}

func marked(environ []byte, dir string) bool {
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		name, value, _ := bytes.Cut(entry, []byte("="))
		rest, inside := bytes.CutPrefix(value, []byte(dir))
		if inside && (len(rest) == 0 || rest[0] == '/') && slices.Contains(marks, string(name)) {
			return true
		}
	}
	return false
}

func unmountUnder(dir string) {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	for _, mount := range slices.Backward(mounts) {
		_ = syscall.Unmount(mount.Mountpoint, syscall.MNT_DETACH)
	}
}
