package harness

import (
	"regexp"
	"time"

	"github.com/prometheus/procfs"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

// Process is one of Laminate's programs, running until the test ends.
type Process struct{ *sandbox.Process }

// StartController runs the real laminate-controller. It reaches the API server as the admin's
// kubeconfig says, but has only the rights that install/ gives it.
func StartController(t T, kubeconfig string, flags ...string) Process {
	t.Helper()
	kubeconfig, err := Cluster(t).AsController(kubeconfig)
	Must(t, err)
	return Start(t, "laminate-controller", append([]string{"--kubeconfig", kubeconfig}, flags...)...)
}

var panicLine = regexp.MustCompile(`(?m)^panic: |^fatal error: |Observed a panic`)

// Start runs the program built from cmd/<name>. A panic in its log fails the test, and a failed test shows the log.
func Start(t T, name string, args ...string) Process {
	t.Helper()
	p, err := Cluster(t).Run(Binary(t, name), args...)
	Must(t, err)
	return supervise(t, p)
}

// StartNode registers a node and runs the real laminate-agent for it, on a directory of its own.
func StartNode(t T, opts sandbox.NodeOptions) *sandbox.Node {
	t.Helper()
	node, err := Cluster(t).StartNode(t.Context(), Binary(t, "laminate-agent"), opts)
	Must(t, err)
	supervise(t, node.Agent)
	return node
}

func supervise(t T, p *sandbox.Process) Process {
	t.Cleanup(func() {
		p.Kill()
		log := p.Log()
		if at := panicLine.FindStringIndex(log); at != nil {
			t.Errorf("%s panicked:\n%.4000s", p.Name(), log[at[0]:])
		}
		if t.Failed() {
			t.Logf("end of the log of %s:\n%s", p.Name(), p.LogTail())
		}
	})
	return Process{p}
}

var errorLine = regexp.MustCompile(`(?m)^[EF]\d{4} .*`)

// LoggedErrors returns the lines that klog marked as errors.
func (p Process) LoggedErrors() []string { return errorLine.FindAllString(p.Log(), -1) }

// Usage is what a process has consumed since it last started.
type Usage struct {
	RSS, PeakRSS uint64 // bytes
	CPU          time.Duration
}

// Usage reads /proc, and so needs Linux.
func (p Process) Usage(t T) Usage {
	t.Helper()
	proc, err := procfs.NewProc(p.PID())
	Must(t, err)
	status, err := proc.NewStatus()
	Must(t, err)
	stat, err := proc.Stat()
	Must(t, err)
	return Usage{RSS: status.VmRSS, PeakRSS: status.VmHWM, CPU: time.Duration(stat.CPUTime() * float64(time.Second))}
}
