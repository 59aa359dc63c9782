package session

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Each daemon repeats one moment of a real one's start, in which a search can miss it.
// It goes on only while its script exists, so a failure leaves nothing running.
func TestKillMarkedFindsADaemonThatIsStarting(t *testing.T) {
	for name, again := range map[string]string{"exec": `exec /bin/sh "$0"`, "fork": `/bin/sh "$0" &`} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			script := filepath.Join(dir, "daemon")
			if err := os.WriteFile(script, []byte("echo\n"+again+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			for round := range 40 {
				if err := killDaemon(t, dir, script); err != nil {
					t.Fatalf("round %d: %v", round, err)
				}
			}
		})
	}
}

// killDaemon fails unless the daemon's output ends, which takes the death of its last process.
func killDaemon(t *testing.T, dir, script string) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", script)
	cmd.Env, cmd.Stdout = []string{Mark + "=" + dir}, input
	err = cmd.Start()
	input.Close()
	if err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()

	if _, err := io.ReadFull(output, make([]byte, 2)); err != nil {
		return err
	}
	if err := KillMarked(dir); err != nil {
		return err
	}
	if err := output.SetReadDeadline(time.Now().Add(10 * time.Second)); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, output)
	return err
}
