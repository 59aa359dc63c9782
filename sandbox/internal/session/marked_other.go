//go:build !linux

package session

// KillMarked does nothing: only Linux shows another process's environment, so
// elsewhere processes are found by their group alone.
func KillMarked(string) error { return nil }

func unmountUnder(string) {}
