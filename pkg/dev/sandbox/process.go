package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const stopTimeout = time.Minute

// Process is a child that can be stopped, killed and restarted. Its methods are safe for concurrent use.
type Process struct {
	// LogPath is the file with the standard output and error of all its runs.
	LogPath string

	path      string
	args, env []string
	group     int

	mu      sync.Mutex
	current *run
}

type run struct {
	process *os.Process
	done    chan struct{}
	err     error // set before done closes
}

func (p *Process) start() error {
	log, err := os.OpenFile(p.LogPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.path, p.args...)
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.group}
	if err := cmd.Start(); err != nil {
		return err
	}
	r := &run{process: cmd.Process, done: make(chan struct{})}
	go func() {
		r.err = cmd.Wait()
		close(r.done)
	}()
	p.current = r
	return nil
}

func (p *Process) run() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (r *run) kill() {
	_ = r.process.Kill() // It fails only if the process has already ended.
	<-r.done
}

// Name is the program's file name.
func (p *Process) Name() string { return filepath.Base(p.path) }

// PID is the process ID of the latest run.
func (p *Process) PID() int { return p.run().process.Pid }

// Done is closed when the latest run ends.
func (p *Process) Done() <-chan struct{} { return p.run().done }

// Running reports whether the latest run is still going.
func (p *Process) Running() bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() { p.run().kill() }

// Stop sends SIGTERM and waits. It returns an error unless the process exits with status 0.
func (p *Process) Stop() error {
	r := p.run()
	_ = r.process.Signal(syscall.SIGTERM) // If it has already ended, r.err says how.
	select {
	case <-r.done:
		return r.err
	case <-time.After(stopTimeout):
		r.kill()
		return fmt.Errorf("%s was still running %s after SIGTERM", p.Name(), stopTimeout)
	}
}

// Restart kills the process if it is running, and starts it again.
func (p *Process) Restart() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current.kill()
	return p.start()
}

// Log returns the output of all runs so far.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// LogTail returns the last lines of Log.
func (p *Process) LogTail() string {
	lines := strings.SplitAfter(p.Log(), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "")
}

// await polls until the probe passes, and gives up as soon as the process exits.
func (p *Process) await(ctx context.Context, probe func(context.Context) error) error {
	var last error
	ready := func(ctx context.Context) (bool, error) {
		if !p.Running() {
			return false, errors.New("it exited")
		}
		last = probe(ctx)
		return last == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, ready); err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", p.Name(), errors.Join(err, last), p.LogTail())
	}
	return nil
}
