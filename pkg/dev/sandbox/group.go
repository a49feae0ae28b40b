package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// cleanerScript cleans up after a parent that died without calling Stop:
//  1. The kernel closes the script's input, however the parent died.
//  2. The script sends SIGQUIT to its process group. SIGKILL would end the script itself too soon.
//  3. The script removes the directory, and then kills whatever is left of the group.
const cleanerScript = `read -r _; trap '' QUIT; kill -QUIT 0; sleep 1; rm -rf -- "$0"; kill -KILL 0`

// processGroup is a temporary directory and a process group, neither of which outlives this program.
// The group is not the terminal's, so Ctrl-C reaches only the parent.
type processGroup struct {
	dir          string
	cleaner      *exec.Cmd
	cleanerInput io.Closer

	mu       sync.Mutex
	children []*Process
}

func newProcessGroup() (*processGroup, error) {
	dir, err := os.MkdirTemp("", "laminate-sandbox-")
	if err != nil {
		return nil, err
	}
	g := &processGroup{dir: dir, cleaner: exec.Command("sh", "-c", cleanerScript, dir)}
	g.cleaner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g.cleanerInput, err = g.cleaner.StdinPipe()
	if err == nil {
		err = g.cleaner.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return g, nil
}

// Run starts a program that ends with the cluster at the latest.
func (g *processGroup) Run(path string, args ...string) (*Process, error) {
	return g.RunWithEnv(nil, path, args...)
}

// RunWithEnv is Run with further environment variables, each as KEY=value.
func (g *processGroup) RunWithEnv(env []string, path string, args ...string) (*Process, error) {
	logPath, err := uniquePath(g.dir, filepath.Base(path), ".log")
	if err != nil {
		return nil, err
	}
	p := &Process{LogPath: logPath, path: path, args: args, env: env, group: g.cleaner.Process.Pid}
	if err := p.start(); err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.children = append(g.children, p)
	return p, nil
}

// Stop kills every process of the cluster and removes its directory.
func (g *processGroup) Stop() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range slices.Backward(g.children) {
		p.Kill()
	}
	err := os.RemoveAll(g.dir)
	if g.cleaner.ProcessState == nil {
		// The whole group is killed, for any grandchildren. Wait closes cleanerInput, and has no
		// error to report but the kill.
		err = errors.Join(err, syscall.Kill(-g.cleaner.Process.Pid, syscall.SIGKILL))
		_ = g.cleaner.Wait()
	}
	return err
}
