package session

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

const keeperName = "study-keeper"

// The keeper is served from init, which spares it the start-up work of every
// package that is initialised later.
func init() {
	if len(os.Args) != 2 || os.Args[0] != keeperName {
		return
	}
	// A batch system signals every process of a job; the keeper must be the last to go.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	_, _ = io.Copy(io.Discard, os.Stdin)
	if remove(os.Args[1], true) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// keeper is a process that removes a session when its input closes, which the
// kernel sees to when the caller dies. It shares the session's lock.
type keeper struct {
	cmd   *exec.Cmd
	input io.Closer
}

func startKeeper(dir string, lock *os.File) (*keeper, error) {
	cmd, err := Self(keeperName, dir)
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{lock}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &keeper{cmd, input}, cmd.Start()
}

func (k *keeper) dismiss() {
	_ = k.cmd.Process.Kill()
	_ = k.cmd.Wait()
	k.input.Close()
}

// Self returns a command that runs this program again under another name, with
// no environment and out of the reach of the terminal's signals.
func Self(name string, args ...string) (*exec.Cmd, error) {
	path := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		var err error
		if path, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	cmd := &exec.Cmd{
		Path: path, Args: append([]string{name}, args...), Dir: "/", Env: []string{},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if libraries := os.Getenv("LD_LIBRARY_PATH"); libraries != "" {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries)
	}
	return cmd, nil
}
