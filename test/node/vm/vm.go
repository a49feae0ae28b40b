//go:build node

// Package vm runs a real node in QEMU: Debian with systemd, GRUB, containerd and a kubelet laid out as kubeadm does.
//
//	node := vm.Boot(t)
//	node.Join(t)
//	node.Run(t, "systemctl is-active kubelet")
//
// The guest reaches nothing but the package's API server and what Expose offers it.
package vm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// Patience is how long a wait on the node lasts. It allows for an emulated reboot on a busy machine.
const Patience = 15 * time.Minute

// VM is a machine with a disk that is thrown away with the cluster.
type VM struct {
	dir     string // the disk and the relays' sockets
	drive   string
	key     ssh.Signer
	sshPort int
	qemu    *sandbox.Process
	api     *relay
	hosts   []string // the names given to Expose, by slot

	mu  sync.Mutex
	ssh *ssh.Client
}

// Boot starts a machine that has not joined the cluster and has no agent. It runs until Stop or the cluster's end.
func Boot(t harness.T) *VM {
	t.Helper()
	image := cachedImage(t)
	vm := newVM(t, image, "")
	overlay := filepath.Join(vm.dir, "overlay.qcow2")
	runOnHost(t, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(image, diskFile), overlay)
	vm.drive = "file=" + overlay + ",format=qcow2"
	vm.start(t)
	return vm
}

func newVM(t harness.T, image, drive string) *VM {
	t.Helper()
	dir, err := os.MkdirTemp(harness.Cluster(t).Dir, "vm")
	harness.Must(t, err)
	key, err := ssh.ParsePrivateKey(readFile(t, filepath.Join(image, keyFile)))
	harness.Must(t, err)
	ports, err := sandbox.FreePorts(1)
	harness.Must(t, err)
	return &VM{dir: dir, drive: drive, key: key, sshPort: ports[0]}
}

func (vm *VM) start(t harness.T, flags ...string) {
	t.Helper()
	var err error
	vm.qemu, err = harness.Cluster(t).Run("qemu-system-x86_64", append([]string{
		"-nodefaults", "-display", "none", "-serial", "stdio",
		// The kernel starts only one of the CPUs; see SecondCPU.
		"-accel", "tcg", "-smp", "2", "-m", "2G",
		// The kernel has NVMe built in. A flush by the guest hands the data to the host's kernel, where it survives
		// a kill of QEMU. All that "unsafe" skips is the host's own sync.
		"-drive", vm.drive + ",if=none,id=disk,cache=unsafe", "-device", "nvme,drive=disk,serial=disk,bootindex=1",
		"-netdev", vm.network(), "-device", "virtio-net-pci,netdev=net,romfile=",
	}, flags...)...)
	harness.Must(t, err)
	vm.awaitSSH(t)
}

func (vm *VM) awaitSSH(t harness.T) {
	t.Helper()
	harness.EventuallyWithin(t, Patience, "the machine answers", func() error {
		if !vm.qemu.Running() {
			t.Fatalf("QEMU exited:\n%s", vm.qemu.LogTail())
		}
		if _, err := vm.Try("true"); err != nil {
			return fmt.Errorf("%w\nconsole:\n%s", err, vm.qemu.LogTail())
		}
		return nil
	})
}

// CutPower kills QEMU, which loses whatever the guest has not synced, and boots the same disk again.
func (vm *VM) CutPower(t harness.T) {
	t.Helper()
	harness.Must(t, vm.qemu.Restart())
	vm.awaitSSH(t)
}

// Stop kills the machine for good.
func (vm *VM) Stop() {
	vm.qemu.Kill()
	if vm.api != nil {
		vm.api.close()
	}
}

// SecondCPU brings a second CPU online until the next boot, or until undo. A kubelet sees it when it next starts.
func (vm *VM) SecondCPU(t harness.T) (undo func()) {
	t.Helper()
	const online = " >/sys/devices/system/cpu/cpu1/online"
	vm.Run(t, "echo 1"+online)
	// The kubelet confined all pods to the CPUs that it first saw, and under the static policy leaves that be.
	vm.Run(t, "systemctl set-property --runtime kubepods.slice AllowedCPUs=0-1")
	return func() { vm.Run(t, "echo 0"+online) }
}

// Journal returns the end of each unit's log since a time, or the console if the machine does not answer.
func (vm *VM) Journal(since time.Time, units ...string) string {
	var report strings.Builder
	for _, unit := range units {
		log, err := vm.Try(fmt.Sprintf("journalctl --no-hostname --since @%d --unit %s | tail -n 60 | cut -c -500",
			since.Unix(), unit))
		if err != nil {
			return fmt.Sprintf("%v\nconsole:\n%s", err, vm.qemu.LogTail())
		}
		fmt.Fprintf(&report, "journal of %s:\n%s\n", unit, log)
	}
	return report.String()
}
