package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/agent"
	"github.com/laminate-project/laminate/pkg/agent/installer"
)

// hostFlags say which host to work on. With neither, it is this machine.
type hostFlags struct{ root, chroot string }

func (f *hostFlags) bind(command *cobra.Command) {
	command.Flags().StringVar(&f.root, "root", "",
		"treat this directory as the host, and only record service actions in it")
	command.Flags().StringVar(&f.chroot, "chroot", "",
		"the real host is mounted at this directory, as in the DaemonSet")
	command.MarkFlagsMutuallyExclusive("root", "chroot")
}

func (f *hostFlags) open(command *cobra.Command) (agent.Host, error) {
	// An unset shell variable must not mean this machine.
	emptyRoot := command.Flags().Changed("root") && f.root == ""
	emptyChroot := command.Flags().Changed("chroot") && f.chroot == ""
	if emptyRoot || emptyChroot {
		return agent.Host{}, errors.New("--root and --chroot need a directory")
	}
	if f.chroot != "" {
		// Without the variable, systemctl may do nothing in a chroot and still report success.
		err := errors.Join(syscall.Chroot(f.chroot), os.Chdir("/"), os.Setenv("SYSTEMD_IGNORE_CHROOT", "1"))
		if err != nil {
			return agent.Host{}, fmt.Errorf("enter %s: %w", f.chroot, err)
		}
	}
	return agent.OpenHost(f.root)
}

func installerOn(host agent.Host) installer.Host {
	return installer.Host{Disk: host.Disk, System: host.System}
}

func installCommand() *cobra.Command {
	var flags hostFlags
	command := &cobra.Command{
		Use:   "install",
		Short: "Run this program as the host's agent, or keep the previous one if it does not start",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			program, err := os.ReadFile("/proc/self/exe")
			if err != nil {
				return err
			}
			host, err := flags.open(command)
			if err != nil {
				return err
			}
			release := installer.Release{Program: program, Unit: []byte(host.Profile.AgentUnit())}
			return installerOn(host).Install(command.Context(), release)
		},
	}
	flags.bind(command)
	return command
}

func uninstallCommand() *cobra.Command {
	var flags hostFlags
	var keep bool
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the agent from the host",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			host, err := flags.open(command)
			if err != nil {
				return err
			}
			if keep {
				return installerOn(host).Uninstall(command.Context(), installer.KeepConfig)
			}
			return installerOn(host).Uninstall(command.Context(), installer.RefuseConfig)
		},
	}
	command.Flags().BoolVar(&keep, "keep-config", false,
		"go ahead on a host that still has config, and leave that in place")
	flags.bind(command)
	return command
}

func idleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "idle",
		Short: "Wait to be stopped, as the DaemonSet's pod does once the agent is installed",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { <-command.Context().Done() },
	}
}
