package openai

import (
	"sync"
	"syscall"
	"unsafe"
)

// enableStamps asks for receive times. Where that fails, reads carry none.
func enableStamps(fd uintptr) {
	_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_TIMESTAMPNS, 1)
}

// keepStampsOn opens a socket that asks for stamps, and is never connected or
// closed. The kernel stamps only while some socket asks, and takes a moment to
// begin again, which would cost the first read of each lone connection its time.
var keepStampsOn = sync.OnceFunc(func() {
	if fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0); err == nil {
		enableStamps(uintptr(fd))
	}
})

// receiver holds the arguments of recvmsg.
type receiver struct {
	message syscall.Msghdr
	vector  syscall.Iovec
	control struct {
		header syscall.Cmsghdr
		time   syscall.Timespec
	}
}

// receive returns the wall time, in Unix nanoseconds, at which the last of the
// bytes reached the kernel, or zero. The socket never blocks, so the scheduler
// need not hear of the call.
func (r *receiver) receive(fd uintptr, into []byte) (n int, stamp int64, errno syscall.Errno) {
	r.vector.Base = &into[0]
	r.vector.SetLen(len(into))
	r.message = syscall.Msghdr{Iov: &r.vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&r.control))}
	r.message.SetControllen(int(unsafe.Sizeof(r.control)))
	got, _, errno := syscall.RawSyscall(syscall.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&r.message)), 0)
	r.vector.Base = nil
	if errno != 0 {
		return 0, 0, errno
	}
	noteRead(fd)
	if h := r.control.header; r.message.Controllen > 0 && h.Level == syscall.SOL_SOCKET && h.Type == syscall.SCM_TIMESTAMPNS {
		stamp = r.control.time.Nano()
	}
	return int(got), stamp, 0
}

// sendAtOnce returns how many bytes the socket took, which is none of a write so long that other
// goroutines would wait. The scheduler need not hear of the call: where it does, its monitor
// wakes, and often hands this thread's work to another.
func sendAtOnce(fd uintptr, p []byte) (int, syscall.Errno) {
	const longest = 16 << 10
	if len(p) == 0 || len(p) > longest || underRace {
		return 0, 0
	}

	n, _, errno := syscall.RawSyscall6(syscall.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), syscall.MSG_NOSIGNAL, 0, 0)
	switch errno {
	case 0:
		return int(n), 0
	case syscall.EAGAIN, syscall.EINTR:
		return 0, 0
	}
	return 0, errno
}

func wouldBlock(fd uintptr) bool {
	var b byte
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&b)), 1, syscall.MSG_PEEK, 0, 0)
	return errno == syscall.EAGAIN
}

// unacknowledged returns how many written bytes the peer has yet to confirm,
// or zero if that is unknown.
func unacknowledged(fd uintptr) int {
	var n int32
	if _, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, fd, syscall.TIOCOUTQ, uintptr(unsafe.Pointer(&n))); errno != 0 {
		return 0
	}
	return int(n)
}
