//go:build !linux

package image

import "syscall"

func syncFileSystem(string) error { return syscall.Sync() }
