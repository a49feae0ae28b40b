package formats_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func TestKernelArgumentsStayText(t *testing.T) {
	arguments := []string{"a=1", "a=1", `b="x y"`, "c=$(echo);`echo`"}
	file, err := formats.GRUBDefaults(arguments)
	if err != nil {
		t.Fatal(err)
	}
	script := "GRUB_CMDLINE_LINUX_DEFAULT=quiet\n" + string(file) + `echo "$GRUB_CMDLINE_LINUX_DEFAULT"`
	output, err := exec.Command("sh", "-c", script).Output()
	if err != nil {
		t.Fatal(err)
	}
	// GRUB's language quotes as a shell does.
	booted, _ := shellquote.Split(string(output))
	if len(booted) != 5 || !formats.HasKernelArguments(booted, arguments) ||
		formats.HasKernelArguments(booted[2:], arguments) {
		t.Errorf("got %q", booted)
	}
}

func FuzzGRUBDefaults(f *testing.F) {
	f.Add(`a=1 b="x y" memmap=4G$0x1 ~c #d é`)
	f.Fuzz(func(t *testing.T, line string) {
		arguments := rendered.SplitKernelArguments(line)
		file, err := formats.GRUBDefaults(arguments)
		if err != nil {
			return
		}
		_, assignment, _ := strings.Cut(string(file), "\n")
		assigned, errShell := shellquote.Split(assignment)
		if errShell != nil || len(assigned) != 1 {
			t.Fatalf("a shell would read %q as %q: %v", file, assigned, errShell)
		}
		booted, errGRUB := shellquote.Split(assigned[0])
		if errGRUB != nil || len(booted) != len(arguments)+1 || !formats.HasKernelArguments(booted[1:], arguments) {
			t.Fatalf("%q would boot as %q: %v", arguments, booted, errGRUB)
		}
	})
}

func TestWhatGrubbyWouldMangleIsRefused(t *testing.T) {
	safe := []string{
		"nosmt",
		"console=ttyS0,115200n8",
		"root=UUID=a-b",
		"a.b=/dev/sda",
		"memmap=4G!12G",
		"isolcpus=managed_irq,1-3",
		"a=",
	}
	if err := formats.CheckForGrubby(safe); err != nil {
		t.Error(err)
	}
	for _, argument := range []string{
		`dyndbg="file a/b +p"`,
		"a/b",
		"url=http://a/?b=c",
		"a=*",
		"memmap=4G$0x1",
		"a=b&c",
		"(a",
	} {
		err := formats.CheckForGrubby(append(slices.Clone(safe), argument))
		if err == nil || !strings.Contains(err.Error(), "argument 8") {
			t.Errorf("%s: got %v", argument, err)
		}
	}
}
