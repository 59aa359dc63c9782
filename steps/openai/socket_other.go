//go:build !linux

package openai

import (
	"errors"
	"syscall"
)

// Only Linux stamps what TCP receives, so elsewhere the user clock times it.
func enableStamps(uintptr) {}

func keepStampsOn() {}

type receiver struct{}

func (*receiver) receive(fd uintptr, into []byte) (n int, stamp int64, errno syscall.Errno) {
	n, err := syscall.Read(int(fd), into)
	if errors.As(err, &errno) {
		return 0, 0, errno
	}
	return n, 0, 0
}

func sendAtOnce(uintptr, []byte) (int, syscall.Errno) { return 0, 0 }

func wouldBlock(fd uintptr) bool {
	_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	return errors.Is(err, syscall.EAGAIN)
}

// unacknowledged is unknown here, so no request is ever sent again.
func unacknowledged(uintptr) int { return 0 }
