package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience bounds each wait for killed processes to go. One that frees a GPU's
// memory can take seconds.
const patience = 30 * time.Second

// remove clears a session whose lock is held. Unless the session was alive a
// moment ago, its process group numbers may have been reused and are left alone.
func remove(dir string, recent bool) error {
	failures := []error{KillMarked(dir)}
	entries, _ := os.ReadDir(dir)
	results := make([]error, len(entries))
	var group sync.WaitGroup
	for i, entry := range entries {
		if !strings.HasSuffix(entry.Name(), leftoverSuffix) {
			continue
		}
		var left Leftover
		if data, err := os.ReadFile(filepath.Join(dir, entry.Name())); err != nil || json.Unmarshal(data, &left) != nil {
			continue
		}
		if !recent {
			left.Group = 0
		}
		group.Go(func() { results[i] = left.Clear() })
	}
	group.Wait()
	unmountUnder(dir)
	if os.RemoveAll(dir) != nil {
		// An overlay's work folder has mode 0.
		failures = append(failures, Release(dir), os.RemoveAll(dir))
	}
	return errors.Join(append(failures, results...)...)
}

// Clear frees what l describes.
func (l Leftover) Clear() error {
	var failures []error
	if l.Group > 1 {
		_ = syscall.Kill(-l.Group, syscall.SIGKILL)
	}
	if len(l.Command) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		cmd := exec.CommandContext(ctx, l.Command[0], l.Command[1:]...)
		cmd.Env = append([]string{}, l.Env...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		// It fails where its work was already done.
		_ = cmd.Run()
	}
	for _, path := range l.Cgroups {
		if !eventually(func() bool { return !errors.Is(syscall.Rmdir(path), syscall.EBUSY) }) {
			failures = append(failures, fmt.Errorf("the cgroup %s still holds processes", path))
		}
	}
	return errors.Join(append(failures, Release(l.Out))...)
}

func eventually(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Release hands a folder that a container wrote back to the caller: no file in
// it stays setuid or setgid, and all of it can be read and deleted. Links are
// not followed. An empty name, or a folder that is gone, is no error.
func Release(dir string) error {
	if dir == "" {
		return nil
	}
	// WalkDir visits a folder before it reads it, so a closed one is opened in time.
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		mode := info.Mode()
		switch {
		case mode.IsDir():
			// A folder's setgid bit grants nothing, and shared project folders rely on it.
			mode = mode&^fs.ModeSetuid | 0o700
		case mode.IsRegular():
			mode = mode&^(fs.ModeSetuid|fs.ModeSetgid) | 0o400
		}
		if mode == info.Mode() {
			return nil
		}
		return os.Chmod(path, mode)
	})
}
