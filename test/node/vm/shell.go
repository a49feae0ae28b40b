//go:build node

package vm

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/laminate-project/laminate/test/harness"
)

// Run runs a shell command as the guest's root and returns its output. A failure ends the test.
func (vm *VM) Run(t harness.T, command string) string {
	t.Helper()
	out, err := vm.Try(command)
	harness.Must(t, err)
	return out
}

// Try is Run for a command that may fail.
func (vm *VM) Try(command string) (string, error) { return vm.exec(command, nil) }

// Put writes a file in the guest, with its parent directories.
func (vm *VM) Put(t harness.T, path string, data []byte, mode fs.FileMode) {
	t.Helper()
	_, err := vm.exec(fmt.Sprintf("install -D -m %o /dev/stdin '%s'", mode, path), bytes.NewReader(data))
	harness.Must(t, err)
}

func (vm *VM) exec(command string, stdin io.Reader) (string, error) {
	session, err := vm.session()
	if err != nil {
		return "", err
	}
	defer session.Close()
	defer time.AfterFunc(Patience, func() { _ = session.Close() }).Stop()
	var stdout, stderr strings.Builder
	session.Stdin, session.Stdout, session.Stderr = stdin, &stdout, &stderr
	if err := session.Run(command); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", command, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// session keeps one connection for as long as it works, since a handshake is slow under emulation.
func (vm *VM) session() (*ssh.Session, error) {
	vm.mu.Lock()
	defer vm.mu.Unlock()
	if vm.ssh != nil {
		if session, err := newSession(vm.ssh); err == nil {
			return session, nil
		}
		_ = vm.ssh.Close()
		vm.ssh = nil
	}
	address := fmt.Sprintf("127.0.0.1:%d", vm.sshPort)
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	// QEMU accepts a connection even while the guest is down, and is slow to try the guest again.
	if err := conn.SetReadDeadline(time.Now().Add(3 * time.Second)); err != nil {
		return nil, err
	}
	client, channels, requests, err := ssh.NewClientConn(patientOnceGreeted{conn}, address, &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(vm.key)},
		HostKeyCallback: ssh.InsecureIgnoreHostKey(), // The peer is our own child, on loopback.
	})
	if err != nil {
		return nil, err
	}
	vm.ssh = ssh.NewClient(client, channels, requests)
	return newSession(vm.ssh)
}

// newSession gives up on a guest that has frozen, whose connection stays open for ever.
func newSession(client *ssh.Client) (*ssh.Session, error) {
	defer time.AfterFunc(Patience, func() { _ = client.Close() }).Stop()
	return client.NewSession()
}

// patientOnceGreeted drops its read deadline with the first bytes that arrive.
type patientOnceGreeted struct{ net.Conn }

func (c patientOnceGreeted) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if err == nil {
		err = c.SetReadDeadline(time.Time{})
	}
	return n, err
}
