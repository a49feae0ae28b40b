package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, isMet func() bool) {
	t.Helper()
	condition := func(context.Context) (bool, error) { return isMet(), nil }
	if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, condition) != nil {
		t.Fatal("gave up waiting until " + what)
	}
}

const parentEnv = "LAMINATE_TEST_PARENT"

// The test binary doubles as the parent that gets killed.
func TestMain(m *testing.M) {
	fifo := os.Getenv(parentEnv)
	if fifo == "" {
		os.Exit(m.Run())
	}
	group, err := newProcessGroup()
	if err != nil {
		panic(err)
	}
	stubborn, err := group.Run("sh", "-c", `trap '' TERM QUIT HUP; exec sleep 600 >"$0"`, fifo)
	if err != nil {
		panic(err)
	}
	fmt.Println(group.dir)
	<-stubborn.Done()
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "alive")
	must(t, syscall.Mkfifo(fifo, 0o600))
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentEnv+"="+fifo)
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	dir, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	child, err := os.Open(fifo) // The child holds the other end for as long as it lives.
	must(t, err)
	defer child.Close()

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	ended := make(chan error, 1)
	go func() {
		_, err := io.ReadAll(child)
		ended <- err
	}()
	eventually(t, "the child has ended", func() bool { return len(ended) > 0 })
	if _, err := os.Stat(strings.TrimSpace(dir)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory is still there: %v", err)
	}
}

func TestAProcessKeepsItsLogAcrossRestartsAndEndsWithItsGroup(t *testing.T) {
	group, err := newProcessGroup()
	must(t, err)
	const script = `trap 'exit 3' TERM; echo $WORD; while :; do sleep 0.05; done`
	p, err := group.RunWithEnv([]string{"WORD=up"}, "sh", "-c", script)
	must(t, err)
	eventually(t, "it is up", func() bool { return p.Log() == "up\n" })
	if err := p.Stop(); err == nil || !strings.Contains(err.Error(), "3") {
		t.Errorf("Stop gave %v, want the exit status", err)
	}
	must(t, p.Restart())
	eventually(t, "it is up again", func() bool { return p.Log() == "up\nup\n" })

	must(t, group.Stop())
	if _, err := os.Stat(group.dir); p.Running() || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("running: %t; directory: %v", p.Running(), err)
	}
}

func TestAServerThatExitsIsReportedWithItsLog(t *testing.T) {
	_, err := Start(t.Context(), Options{APIServerFlags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v", err)
	}
}
