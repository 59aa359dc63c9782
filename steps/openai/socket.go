package openai

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// readBuffers are lent only while there are bytes to parse, so that thousands
// of waiting streams hold none.
var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// arrival says when some bytes came.
type arrival struct {
	// at counts from the send.
	at time.Duration
	// read numbers the system call that returned them, from 1.
	read int
	// kernel is set if the time is the kernel's.
	kernel bool
}

// socket is a TCP connection that notes the arrival of each read.
type socket struct {
	net.Conn
	raw syscall.RawConn
	arrival
	clock   clock
	written int

	// The arguments and results of attempt, which is bound once, as a closure
	// would be allocated at every read.
	attempt  func(fd uintptr) bool
	receiver receiver
	into     []byte
	borrowed *[64 << 10]byte
	n        int
	stamp    int64
	errno    syscall.Errno
	// offer is tryWrite, bound likewise.
	offer  func(fd uintptr) bool
	unsent []byte
}

func newSocket(tcp *net.TCPConn) (*socket, error) {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: tcp, raw: raw}
	s.attempt = s.tryRead
	s.offer = s.tryWrite
	return s, raw.Control(enableStamps)
}

// begin starts the clock of a request, and returns the time of its send.
func (s *socket) begin() time.Time {
	s.arrival = arrival{}
	s.written = 0
	return s.clock.start()
}

// Write leaves to package net only what the kernel does not take at once.
func (s *socket) Write(p []byte) (int, error) {
	s.unsent = p
	err := s.raw.Write(s.offer)
	n := len(p) - len(s.unsent)
	s.unsent = nil

	switch {
	case err == nil && s.errno != 0:
		err = &net.OpError{Op: "write", Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: os.NewSyscallError("write", s.errno)}
	case n < len(p):
		var more int
		more, err = s.Conn.Write(p[n:])
		n += more
	}
	s.written += n
	return n, err
}

func (s *socket) tryWrite(fd uintptr) (done bool) {
	var n int
	n, s.errno = sendAtOnce(fd, s.unsent)
	s.unsent = s.unsent[n:]
	return true
}

func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.into = p
	return s.receive()
}

// borrow reads into a shared buffer, which release gives back.
func (s *socket) borrow() ([]byte, error) {
	s.into = nil
	n, err := s.receive()
	if err != nil {
		return nil, err
	}
	return s.borrowed[:n], nil
}

func (s *socket) release() {
	if s.borrowed != nil {
		readBuffers.Put(s.borrowed)
		s.borrowed = nil
	}
}

func (s *socket) receive() (int, error) {
	switch err := s.raw.Read(s.attempt); {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, os.NewSyscallError("read", s.errno)
	case s.n == 0:
		return 0, io.EOF
	}
	s.read++
	s.at, s.kernel = s.clock.place(s.stamp, s.at)
	return s.n, nil
}

func (s *socket) tryRead(fd uintptr) (done bool) {
	into := s.into
	if into == nil {
		s.borrowed = readBuffers.Get().(*[64 << 10]byte)
		into = s.borrowed[:]
	}
	for s.errno = syscall.EINTR; s.errno == syscall.EINTR; {
		s.n, s.stamp, s.errno = s.receiver.receive(fd, into)
	}
	if s.errno == syscall.EAGAIN {
		s.release()
		return false
	}
	return true
}

// readable reports whether a read would return at once, with data or the end.
func (s *socket) readable() bool {
	waiting := false
	err := s.raw.Control(func(fd uintptr) { waiting = wouldBlock(fd) })
	return err != nil || !waiting
}

// nothingAcknowledged reports whether the peer has acknowledged no byte of the
// request. Its FIN acknowledges all that it had received, so after a clean end
// of file this proves that it closed before the request reached it.
func (s *socket) nothingAcknowledged() bool {
	pending := 0
	err := s.raw.Control(func(fd uintptr) { pending = unacknowledged(fd) })
	return err == nil && s.written > 0 && pending >= s.written
}
