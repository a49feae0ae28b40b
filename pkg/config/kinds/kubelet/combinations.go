package kubelet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// The rules in this file judge settings that depend on each other.

func imageCollection(c *check) {
	low, high := ptr.Deref(c.ImageGCLowThresholdPercent, 80), ptr.Deref(c.ImageGCHighThresholdPercent, 85)
	c.failIf(low >= high, "imageGCLowThresholdPercent & imageGCHighThresholdPercent",
		"imageGCLowThresholdPercent (%d) must be below imageGCHighThresholdPercent (%d)", low, high)
	youngest, oldest := cmp.Or(c.ImageMinimumGCAge.Duration, 2*time.Minute), c.ImageMaximumGCAge.Duration
	c.failIf(oldest != 0 && oldest <= youngest, "imageMaximumGCAge & imageMinimumGCAge",
		"imageMaximumGCAge (%s) must be above imageMinimumGCAge (%s)", oldest, youngest)
}

// imagePulls takes serializeImagePulls as true unless it is set, because the
// kubelet derives that default before it reads any drop-in.
func imagePulls(c *check) {
	c.failIf(ptr.Deref(c.MaxParallelImagePulls, 1) > 1 && ptr.Deref(c.SerializeImagePulls, true), "maxParallelImagePulls & serializeImagePulls",
		"maxParallelImagePulls above 1 needs serializeImagePulls: false")
}

func softEviction(c *check) {
	c.eachEntry("evictionSoft", func(key, signal, value string) {
		_, hasPeriod := c.EvictionSoftGracePeriod[signal]
		c.failIf(!hasPeriod && !isDisabled(value), key+" & evictionSoftGracePeriod."+signal,
			"evictionSoft for %.64s needs an evictionSoftGracePeriod for the same signal", signal)
	})
}

func isDisabled(threshold string) bool { return threshold == "0%" || threshold == "100%" }

func shutdown(c *check) {
	total, critical := c.ShutdownGracePeriod.Duration, c.ShutdownGracePeriodCriticalPods.Duration
	c.failIf(critical > total, "shutdownGracePeriodCriticalPods & shutdownGracePeriod",
		"shutdownGracePeriodCriticalPods (%s) must not be above shutdownGracePeriod (%s)", critical, total)
	byPriority := len(c.ShutdownGracePeriodByPodPriority) > 0
	const either = "set either shutdownGracePeriodByPodPriority or %s, not both"
	c.failIf(byPriority && total > 0, "shutdownGracePeriodByPodPriority & shutdownGracePeriod", either, "shutdownGracePeriod")
	c.failIf(byPriority && critical > 0, "shutdownGracePeriodByPodPriority & shutdownGracePeriodCriticalPods", either, "shutdownGracePeriodCriticalPods")
}

func enforcement(c *check) {
	const key = "enforceNodeAllocatable"
	enforced := c.EnforceNodeAllocatable
	if enforced == nil {
		enforced = []string{"pods"}
	}
	for i, level := range enforced {
		c.failIf(slices.Index(enforced, level) < i, key, "%.64q is listed twice", level)
		c.oneOf(key, level, []string{"none", "pods", "system-reserved", "system-reserved-compressible", "kube-reserved", "kube-reserved-compressible"})
	}
	for _, owner := range []struct{ name, cgroup string }{{"system", c.SystemReservedCgroup}, {"kube", c.KubeReservedCgroup}} {
		level, cgroupKey := owner.name+"-reserved", owner.name+"ReservedCgroup"
		plain, compressible := slices.Contains(enforced, level), slices.Contains(enforced, level+"-compressible")
		c.failIf(plain && compressible, key, "name either %s or %s-compressible, not both", level, level)
		c.failIf((plain || compressible) && owner.cgroup == "", key+" & "+cgroupKey, "enforcing %s needs %s", level, cgroupKey)
		c.failIf(c.ReservedSystemCPUs != "" && owner.cgroup != "", "reservedSystemCPUs & "+cgroupKey, "set either reservedSystemCPUs or %s, not both", cgroupKey)
	}
	c.failIf(slices.Contains(enforced, "none") && len(enforced) > 1, key, "none must stand alone")
	c.failIf(len(enforced) > 0 && !ptr.Deref(c.CgroupsPerQOS, true), key+" & cgroupsPerQOS", "cgroupsPerQOS: false needs enforceNodeAllocatable: []")
}

func cgroups(c *check) {
	c.failIf(c.SystemCgroups != "" && c.CgroupRoot == "", "systemCgroups & cgroupRoot", "systemCgroups needs cgroupRoot")
}

func systemLogs(c *check) {
	c.failIf(ptr.Deref(c.EnableSystemLogQuery, false) && !ptr.Deref(c.EnableSystemLogHandler, true), "enableSystemLogQuery & enableSystemLogHandler",
		"enableSystemLogQuery needs enableSystemLogHandler")
}

func cpuManager(c *check) {
	reserved := c.ReservedSystemCPUs != "" || milli(c.SystemReserved["cpu"])+milli(c.KubeReserved["cpu"]) > 0
	c.failIf(c.CPUManagerPolicy == "static" && !reserved, "cpuManagerPolicy & reservedSystemCPUs & systemReserved.cpu & kubeReserved.cpu",
		"cpuManagerPolicy: static needs a reserved CPU; set reservedSystemCPUs, systemReserved.cpu or kubeReserved.cpu")
}

func memoryManager(c *check) {
	threshold := cmp.Or(c.EvictionHard["memory.available"], "100Mi")
	if isDisabled(threshold) {
		threshold = "0"
	}
	// A percentage depends on the node's memory, which only the kubelet knows.
	if c.MemoryManagerPolicy != "Static" || strings.HasSuffix(threshold, "%") {
		return
	}
	var have int64
	for _, numa := range c.ReservedMemory {
		limit := numa.Limits[corev1.ResourceMemory]
		have += limit.MilliValue()
	}
	want := milli(c.KubeReserved["memory"]) + milli(c.SystemReserved["memory"]) + milli(threshold)
	c.failIf(have != want, "memoryManagerPolicy & reservedMemory & kubeReserved.memory & systemReserved.memory & evictionHard.memory.available",
		"memoryManagerPolicy: Static needs reservedMemory (%s) to equal the memory of kubeReserved, systemReserved and evictionHard together (%s)",
		resource.NewQuantity(have/1000, resource.BinarySI), resource.NewQuantity(want/1000, resource.BinarySI))
}
