package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const stopTimeout = time.Minute

// janitorScript waits for its input to close, which the kernel does however the parent dies. It then ends its
// process group and removes the directory. SIGQUIT goes first because the shell cannot outlive SIGKILL.
const janitorScript = `read -r _; trap '' QUIT; kill -QUIT 0; sleep 1; rm -rf -- "$0"; kill -KILL 0`

// family is a temporary directory and a process group, neither of which outlives this program.
// The group is not the terminal's, so Ctrl-C reaches only the parent.
type family struct {
	dir      string
	janitor  *exec.Cmd
	lifeline io.Closer

	mu       sync.Mutex
	children []*Process
}

func newFamily() (*family, error) {
	dir, err := os.MkdirTemp("", "laminate-sandbox-")
	if err != nil {
		return nil, err
	}
	f := &family{dir: dir, janitor: exec.Command("sh", "-c", janitorScript, dir)}
	f.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if f.lifeline, err = f.janitor.StdinPipe(); err == nil {
		err = f.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return f, nil
}

// Run starts a program that ends with the cluster at the latest.
func (f *family) Run(path string, args ...string) (*Process, error) {
	return f.RunWithEnv(nil, path, args...)
}

// RunWithEnv is Run with further environment variables, each as KEY=value.
func (f *family) RunWithEnv(env []string, path string, args ...string) (*Process, error) {
	logPath, err := uniquePath(f.dir, filepath.Base(path), ".log")
	if err != nil {
		return nil, err
	}
	p := &Process{LogPath: logPath, path: path, args: args, env: env, group: f.janitor.Process.Pid}
	if err := p.start(); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.children = append(f.children, p)
	return p, nil
}

// Stop kills every process of the cluster and removes its directory.
func (f *family) Stop() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range slices.Backward(f.children) {
		p.Kill()
	}
	err := os.RemoveAll(f.dir)
	if f.janitor.ProcessState == nil {
		// The whole group, for any grandchildren. Wait closes the lifeline, and can only report the kill.
		err = errors.Join(err, syscall.Kill(-f.janitor.Process.Pid, syscall.SIGKILL))
		_ = f.janitor.Wait()
	}
	return err
}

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
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		if !p.Running() {
			return false, errors.New("it exited")
		}
		last = probe(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", p.Name(), errors.Join(err, last), p.LogTail())
	}
	return nil
}
