//go:build cgo

package embedded

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// deniedSyscalls need no capability, yet reach out of the container or open a
// large part of the kernel. They fail as on a kernel built without them, which
// programs cope with. clone3 is among them because a filter cannot read its flags.
var deniedSyscalls = []uint32{
	unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
	unix.SYS_USERFAULTFD, unix.SYS_IO_URING_SETUP, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_CLONE3,
}

// filterSyscalls installs a seccomp filter on this thread, which is the one that
// becomes the command. libcontainer's own filters need libseccomp and a build tag.
func filterSyscalls() error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is none for %s", runtime.GOARCH)
	}
	// Offsets in struct seccomp_data, on a little-endian machine.
	const number, architecture, firstArgument = 0, 4, 16
	const x32 = 0x40000000
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// jump skips that many instructions if the test holds, or if it does not.
	jump := func(test uint16, value uint32, yes, no uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	allow := answer(unix.SECCOMP_RET_ALLOW)
	absent := answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))
	forbid := answer(unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM))

	filter := []unix.SockFilter{
		load(architecture), jump(unix.BPF_JEQ, arch, 1, 0), absent,
		load(number), jump(unix.BPF_JGE, x32, 0, 1), absent,
	}
	for _, call := range deniedSyscalls {
		filter = append(filter, jump(unix.BPF_JEQ, call, 0, 1), absent)
	}
	filter = append(filter,
		// A vsock reaches the hypervisor whatever the network namespace.
		jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 4),
		load(firstArgument), jump(unix.BPF_JEQ, unix.AF_VSOCK, 0, 1), forbid, allow,
		// A new user namespace would give capabilities back.
		jump(unix.BPF_JEQ, unix.SYS_CLONE, 1, 0), jump(unix.BPF_JEQ, unix.SYS_UNSHARE, 0, 3),
		load(firstArgument), jump(unix.BPF_JSET, unix.CLONE_NEWUSER, 0, 1), forbid,
		allow,
	)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without the flag, older kernels turn on a speculation barrier that would slow what is measured.
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
