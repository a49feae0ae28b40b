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
	low := ptr.Deref(c.ImageGCLowThresholdPercent, 80)
	high := ptr.Deref(c.ImageGCHighThresholdPercent, 85)
	c.failIf(low >= high, "imageGCLowThresholdPercent & imageGCHighThresholdPercent",
		"imageGCLowThresholdPercent (%d) must be below imageGCHighThresholdPercent (%d)", low, high)
	youngest := cmp.Or(c.ImageMinimumGCAge.Duration, 2*time.Minute)
	oldest := c.ImageMaximumGCAge.Duration
	c.failIf(oldest != 0 && oldest <= youngest, "imageMaximumGCAge & imageMinimumGCAge",
		"imageMaximumGCAge (%s) must be above imageMinimumGCAge (%s)", oldest, youngest)
}

// imagePulls takes serializeImagePulls as true unless it is set, because the
// kubelet derives that default before it reads any drop-in.
func imagePulls(c *check) {
	parallel := ptr.Deref(c.MaxParallelImagePulls, 1) > 1
	serialized := ptr.Deref(c.SerializeImagePulls, true)
	c.failIf(parallel && serialized, "maxParallelImagePulls & serializeImagePulls",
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
	total := c.ShutdownGracePeriod.Duration
	critical := c.ShutdownGracePeriodCriticalPods.Duration
	c.failIf(critical > total, "shutdownGracePeriodCriticalPods & shutdownGracePeriod",
		"shutdownGracePeriodCriticalPods (%s) must not be above shutdownGracePeriod (%s)", critical, total)
	byPriority := len(c.ShutdownGracePeriodByPodPriority) > 0
	c.notBoth(byPriority && total > 0, "shutdownGracePeriodByPodPriority", "shutdownGracePeriod")
	c.notBoth(byPriority && critical > 0, "shutdownGracePeriodByPodPriority", "shutdownGracePeriodCriticalPods")
}

func (c *check) notBoth(hasBoth bool, first, second string) {
	c.failIf(hasBoth, first+" & "+second, "set either %s or %s, not both", first, second)
}

const enforceKey = "enforceNodeAllocatable"

var enforceableLevels = []string{
	"none", "pods",
	"system-reserved", "system-reserved-compressible",
	"kube-reserved", "kube-reserved-compressible",
}

func enforcement(c *check) {
	enforced := c.EnforceNodeAllocatable
	if enforced == nil {
		enforced = []string{"pods"}
	}
	for i, level := range enforced {
		c.failIf(slices.Contains(enforced[:i], level), enforceKey, "%.64q is listed twice", level)
		c.oneOf(enforceKey, level, enforceableLevels)
	}
	c.reservedCgroup(enforced, "system-reserved", "systemReservedCgroup", c.SystemReservedCgroup)
	c.reservedCgroup(enforced, "kube-reserved", "kubeReservedCgroup", c.KubeReservedCgroup)
	c.failIf(slices.Contains(enforced, "none") && len(enforced) > 1, enforceKey, "none must stand alone")
	c.failIf(len(enforced) > 0 && !ptr.Deref(c.CgroupsPerQOS, true), enforceKey+" & cgroupsPerQOS",
		"cgroupsPerQOS: false needs enforceNodeAllocatable: []")
}

func (c *check) reservedCgroup(enforced []string, level, cgroupKey, cgroup string) {
	plain := slices.Contains(enforced, level)
	compressible := slices.Contains(enforced, level+"-compressible")
	c.failIf(plain && compressible, enforceKey, "name either %s or %s-compressible, not both", level, level)
	c.failIf((plain || compressible) && cgroup == "", enforceKey+" & "+cgroupKey,
		"enforcing %s needs %s", level, cgroupKey)
	c.notBoth(c.ReservedSystemCPUs != "" && cgroup != "", "reservedSystemCPUs", cgroupKey)
}

func cgroups(c *check) {
	c.failIf(c.SystemCgroups != "" && c.CgroupRoot == "", "systemCgroups & cgroupRoot",
		"systemCgroups needs cgroupRoot")
}

func systemLogs(c *check) {
	query := ptr.Deref(c.EnableSystemLogQuery, false)
	handler := ptr.Deref(c.EnableSystemLogHandler, true)
	c.failIf(query && !handler, "enableSystemLogQuery & enableSystemLogHandler",
		"enableSystemLogQuery needs enableSystemLogHandler")
}

func cpuManager(c *check) {
	reserved := c.ReservedSystemCPUs != "" || milli(c.SystemReserved["cpu"])+milli(c.KubeReserved["cpu"]) > 0
	c.failIf(c.CPUManagerPolicy == "static" && !reserved,
		"cpuManagerPolicy & reservedSystemCPUs & systemReserved.cpu & kubeReserved.cpu",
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
	const keys = "memoryManagerPolicy & reservedMemory & " +
		"kubeReserved.memory & systemReserved.memory & evictionHard.memory.available"
	c.failIf(have != want, keys,
		"memoryManagerPolicy: Static needs reservedMemory (%s) to equal "+
			"the memory of kubeReserved, systemReserved and evictionHard together (%s)",
		resource.NewQuantity(have/1000, resource.BinarySI), resource.NewQuantity(want/1000, resource.BinarySI))
}
