//go:build upgrade

package upgrade

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/laminate-project/laminate/test/harness"
)

// runAgentUntil runs a host's agent one line of its log at a time, and kills it once isReached is true.
//
// The steps of a simulated update are too quick to catch by watching. But the agent logs a line before each, and its
// log here is a pipe with room for one line. So the agent stands still between two steps until a line is read.
func runAgentUntil(t *testing.T, h *host, isReached func() bool) {
	t.Helper()
	reader, writer := fullPipeOfOneLine(t)
	agent := exec.Command(harness.Binary(t, "laminate-agent"), h.agentFlags(t)...)
	agent.Stderr = writer
	harness.Must(t, agent.Start())
	defer func() {
		harness.Must(t, agent.Process.Kill())
		_ = agent.Wait() // It can only report the kill.
	}()
	line := make([]byte, os.Getpagesize())
	for {
		harness.Eventually(t, "the agent waits to log a line", func() error {
			return checkWaitsToLog(t, agent, reader)
		})
		if isReached() {
			return
		}
		_, err := reader.Read(line)
		harness.Must(t, err)
	}
}

// fullPipeOfOneLine returns a pipe of one page in packet mode, where each write takes a page of its own.
func fullPipeOfOneLine(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	var ends [2]int
	harness.Must(t, unix.Pipe2(ends[:], unix.O_DIRECT|unix.O_CLOEXEC))
	reader, writer = os.NewFile(uintptr(ends[0]), "log"), os.NewFile(uintptr(ends[1]), "log")
	t.Cleanup(func() { harness.Must(t, errors.Join(reader.Close(), writer.Close())) })
	_, err := unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	harness.Must(t, err)
	_, err = writer.WriteString("\n")
	harness.Must(t, err)
	return reader, writer
}

// checkWaitsToLog returns nil if the pipe is full, and a thread of the agent sleeps in a write to it.
func checkWaitsToLog(t *testing.T, agent *exec.Cmd, pipe *os.File) error {
	t.Helper()
	unread, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
	harness.Must(t, err)
	if unread == 0 {
		return errors.New("its log is empty")
	}
	writeToStderr := fmt.Sprintf("%d 0x2 ", unix.SYS_WRITE)
	for _, thread := range glob(t, fmt.Sprintf("/proc/%d/task/*/syscall", agent.Process.Pid)) {
		call, err := os.ReadFile(thread)
		if err == nil && strings.HasPrefix(string(call), writeToStderr) {
			return nil
		}
	}
	return errors.New("none of its threads is writing")
}
