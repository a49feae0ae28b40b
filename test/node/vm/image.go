//go:build node

package vm

import (
	"crypto/ed25519"
	"crypto/sha256"
	_ "embed"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/crypto/ssh"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

var (
	//go:embed build.sh
	buildScript string
	//go:embed rootfs.txtar
	rootFiles []byte
)

// imageRevision is part of the cache key. Raise it when the Go code that prepares the image changes.
const imageRevision = 1

// The files of an image's directory.
const (
	diskFile = "disk.raw"
	keyFile  = "ssh-key"
)

// cachedImage returns the directory of the node's image, which it builds on first use.
func cachedImage(t harness.T) string {
	t.Helper()
	require(t, "qemu-system-x86_64", "qemu-system-x86")
	require(t, "qemu-img", "qemu-utils")
	require(t, "socat", "socat")
	cache, err := os.UserCacheDir()
	harness.Must(t, err)
	sum := sha256.Sum256(fmt.Append(nil, imageRevision, sandbox.KubernetesVersion, buildScript, rootFiles))
	dir := filepath.Join(cache, "laminate", fmt.Sprintf("node-%x", sum[:6]))
	harness.Must(t, os.MkdirAll(dir, 0o700))

	lock, err := os.Open(dir)
	harness.Must(t, err)
	defer lock.Close()
	harness.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	// The mark is made last, so a build that was cut short is done again.
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err != nil {
		klog.InfoS("Building the node's image, once", "directory", dir)
		buildDisk(t, dir)
		prepareDisk(t, dir)
		harness.Must(t, renameio.WriteFile(complete, nil, 0o644))
	}
	return dir
}

func buildDisk(t harness.T, dir string) {
	t.Helper()
	require(t, "mmdebstrap", "mmdebstrap")
	require(t, "/sbin/sfdisk", "fdisk")
	require(t, "/sbin/mke2fs", "e2fsprogs")
	rootfs := filepath.Join(dir, "rootfs")
	harness.Must(t, os.RemoveAll(rootfs))
	harness.Must(t, os.RemoveAll(filepath.Join(dir, diskFile)))
	defer os.RemoveAll(rootfs)
	add := func(name string, data []byte, mode os.FileMode) {
		path := filepath.Join(rootfs, name)
		harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Must(t, renameio.WriteFile(path, data, mode))
	}
	for _, file := range txtar.Parse(rootFiles).Files {
		add(file.Name, file.Data, 0o644)
	}
	kubelet, err := sandbox.Tool(t.Context(), "kubelet")
	harness.Must(t, err)
	add("usr/bin/kubelet", readFile(t, kubelet), 0o755)
	add("root/.ssh/authorized_keys", newSSHKey(t, filepath.Join(dir, keyFile)), 0o600)
	runAsRoot(t, "sh", "-c", buildScript, "build.sh", dir)
}

// prepareDisk boots the disk once, without a bootloader, for what is best done from inside.
func prepareDisk(t harness.T, dir string) {
	t.Helper()
	vm := newVM(t, dir, "file="+filepath.Join(dir, diskFile)+",format=raw")
	const commandLine = "root=/dev/nvme0n1p1 rootwait rw console=ttyS0 quiet norandmaps mitigations=off"
	vm.start(t, "-kernel", filepath.Join(dir, "vmlinuz"), "-append", commandLine)
	vm.Run(t, "grub-install /dev/nvme0n1 && update-grub")
	vm.preloadImages(t)
	vm.Run(t, "systemctl --no-block poweroff")
	<-vm.qemu.Done()
}

// newSSHKey saves a private key, and returns the line that authorizes it.
func newSSHKey(t harness.T, path string) []byte {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	harness.Must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	harness.Must(t, err)
	harness.Must(t, renameio.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	key, err := ssh.NewPublicKey(public)
	harness.Must(t, err)
	return ssh.MarshalAuthorizedKey(key)
}

// require installs the Debian package that holds a program, unless the program is there.
func require(t harness.T, program, debianPackage string) {
	t.Helper()
	if _, err := exec.LookPath(program); err == nil {
		return
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Fatalf("install %s; Debian has it in package %s", program, debianPackage)
	}
	klog.InfoS("Installing a Debian package, once", "package", debianPackage)
	runAsRoot(t, "apt-get", "update")
	runAsRoot(t, "apt-get", "install", "--yes", "--no-install-recommends", debianPackage)
}

func runAsRoot(t harness.T, command ...string) {
	t.Helper()
	if os.Geteuid() != 0 {
		command = slices.Insert(command, 0, "sudo")
	}
	runOnHost(t, command...)
}

func runOnHost(t harness.T, command ...string) {
	t.Helper()
	if result := harness.Exec(t, "", command[0], command[1:]...); result.ExitCode != 0 {
		t.Fatalf("%s exited with %d:\n%s%s", command[0], result.ExitCode, result.Stdout, result.Stderr)
	}
}

func readFile(t harness.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	return data
}
