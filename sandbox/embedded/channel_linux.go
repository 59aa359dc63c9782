//go:build cgo

package embedded

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// The caller opens a conversation for each container by passing the supervisor
// three files: a channel, and the container's output and error. On that channel:
//
//	caller:      order
//	supervisor:  reply with the PID, once the container is built
//	caller:      true, once its caps are set
//	supervisor:  reply, once the command runs
//	supervisor:  reply with the status, once it has ended
//
// A reply with an error ends the conversation. If the caller ends it first, the
// container is killed.
const filesPerContainer = 3

type order struct {
	Name    string
	Spec    *specs.Spec
	Overlay bool
}

type reply struct {
	Error  string
	PID    int
	Status int
}

// channel carries JSON values, or files, between the caller and the supervisor.
type channel struct {
	*net.UnixConn
	decoder *json.Decoder
}

func newChannel() (ours *channel, theirs *os.File, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(fds[1]), "channel")
	if ours, err = channelOf(os.NewFile(uintptr(fds[0]), "channel")); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// channelOf takes file over.
func channelOf(file *os.File) (*channel, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return &channel{conn.(*net.UnixConn), json.NewDecoder(conn)}, nil
}

func (c *channel) send(value any) error { return json.NewEncoder(c).Encode(value) }

func (c *channel) reply() (reply, error) {
	var r reply
	if err := c.decoder.Decode(&r); err != nil {
		return r, fmt.Errorf("the embedded runtime's supervisor has ended: %w", err)
	}
	if r.Error != "" {
		return r, errors.New(r.Error)
	}
	return r, nil
}

func (c *channel) sendFiles(files ...*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	_, _, err := c.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	return err
}

func (c *channel) receiveFiles() ([]*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4*filesPerContainer))
	_, n, _, _, err := c.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(err, io.EOF)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != filesPerContainer {
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	var files []*os.File
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "passed"))
	}
	return files, nil
}
