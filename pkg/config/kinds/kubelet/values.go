package kubelet

import (
	"cmp"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// The rules in this file judge one setting at a time.

var allowedChoices = []struct{ key, values string }{
	{"cgroupDriver", "cgroupfs systemd"},
	{"cpuManagerPolicy", "none static"},
	{"memoryManagerPolicy", "None Static"},
	{"topologyManagerPolicy", "none best-effort restricted single-numa-node"},
	{"topologyManagerScope", "container pod"},
	{"hairpinMode", "promiscuous-bridge hairpin-veth none"},
	{"configMapAndSecretChangeDetectionStrategy", "Get Cache Watch"},
	{"authorization.mode", "AlwaysAllow Webhook"},
	{"memorySwap.swapBehavior", "NoSwap LimitedSwap"},
	{"logging.format", "text json"},
	{"tlsMinVersion", "VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13"},
}

func choices(c *check) {
	for _, choice := range allowedChoices {
		value, _ := c.value(choice.key).(string)
		c.oneOf(choice.key, value, strings.Fields(choice.values))
	}
}

// oneOf allows the empty string too, which the kubelet replaces with its default.
func (c *check) oneOf(key, value string, allowed []string) {
	c.failIf(value != "" && !slices.Contains(allowed, value), key,
		"%.64q is not one of %s", value, strings.Join(allowed, ", "))
}

var allowedRanges = []struct {
	keys        string
	least, most int64
}{
	{"maxPods podsPerCore maxOpenFiles registryPullQPS registryBurst", 0, math.MaxInt64},
	{"eventRecordQPS eventBurst kubeAPIQPS kubeAPIBurst nodeLeaseDurationSeconds", 0, math.MaxInt64},
	{"imageGCHighThresholdPercent imageGCLowThresholdPercent", 0, 100},
	{"port readOnlyPort healthzPort", 0, math.MaxUint16},
	{"iptablesDropBit iptablesMasqueradeBit", 0, 31},
	{"oomScoreAdj", -1000, 1000},
	{"nodeStatusMaxImages", -1, math.MaxInt64},
	{"maxParallelImagePulls containerLogMaxWorkers", 1, math.MaxInt64},
	{"containerLogMaxFiles", 2, math.MaxInt64},
}

func ranges(c *check) {
	for _, limits := range allowedRanges {
		for key := range strings.FieldsSeq(limits.keys) {
			if value, ok := c.value(key).(int64); ok {
				c.failIf(value < limits.least, key, "%d is too low; the least is %d", value, limits.least)
				c.failIf(value > limits.most, key, "%d is too high; the most is %d", value, limits.most)
			}
		}
	}
	if c.ContainerLogMaxSize != "" {
		c.quantity("containerLogMaxSize", c.ContainerLogMaxSize)
	}
}

// A zero duration is replaced with the default.
var allowedDurations = []struct {
	keys        string
	least, most time.Duration
}{
	{"shutdownGracePeriod shutdownGracePeriodCriticalPods", time.Second, math.MaxInt64},
	{"containerLogMonitorInterval", 3 * time.Second, math.MaxInt64},
	{"imageMaximumGCAge", 0, math.MaxInt64},
	{"cpuCFSQuotaPeriod", time.Millisecond, time.Second},
	{"crashLoopBackOff.maxContainerRestartPeriod", time.Second, 5 * time.Minute},
}

func durations(c *check) {
	for _, limits := range allowedDurations {
		for key := range strings.FieldsSeq(limits.keys) {
			text, _ := c.value(key).(string)
			if value, _ := time.ParseDuration(text); value != 0 {
				c.failIf(value < limits.least, key, "%s is too short; the least is %s", value, limits.least)
				c.failIf(value > limits.most, key, "%s is too long; the most is %s", value, limits.most)
			}
		}
	}
}

func miscellany(c *check) {
	factor := ptr.Deref(c.MemoryThrottlingFactor, 1)
	c.failIf(factor <= 0 || factor > 1, "memoryThrottlingFactor", "%v must be above 0 and at most 1", factor)
	c.failIf(c.RunOnce, "runOnce", "a kubelet that runs once cannot serve a node")
	dir := cmp.Or(c.PodLogsDir, "/")
	c.failIf(!path.IsAbs(dir) || path.Clean(dir) != dir, "podLogsDir",
		"must be an absolute path with no final slash, . or ..")
}

var signals = []string{
	"memory.available", "allocatableMemory.available", "pid.available",
	"nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree",
	"containerfs.available", "containerfs.inodesFree",
}

func thresholds(c *check) {
	for _, top := range []string{"evictionHard", "evictionSoft", "evictionMinimumReclaim"} {
		c.eachEntry(top, func(key, signal, value string) {
			c.oneOf(key, signal, signals)
			if number, isPercentage := strings.CutSuffix(value, "%"); isPercentage {
				percent, err := strconv.ParseFloat(number, 32)
				c.failIf(err != nil || percent < 0 || percent > 100, key,
					"%.64q is not a percentage from 0%% to 100%%", value)
				return
			}
			valid := c.quantity(key, value)
			mayBeZero := top == "evictionMinimumReclaim"
			c.failIf(valid && !mayBeZero && milli(value) == 0, key,
				"a threshold must be above zero; write 0%% to turn the signal off")
		})
	}
	c.eachEntry("evictionSoftGracePeriod", func(key, signal, value string) {
		c.oneOf(key, signal, signals)
		period, err := time.ParseDuration(value)
		c.failIf(err != nil || period < 0, key, "%.64q is not a duration such as 30s", value)
	})
}

var cpuList = regexp.MustCompile(`^([0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*)?$`)

func reservations(c *check) {
	for _, top := range []string{"systemReserved", "kubeReserved"} {
		c.eachEntry(top, func(key, name, value string) {
			c.oneOf(key, name, []string{"cpu", "memory", "ephemeral-storage", "pid"})
			c.quantity(key, value)
		})
	}
	c.failIf(!cpuList.MatchString(c.ReservedSystemCPUs), "reservedSystemCPUs",
		"%.64q is not a list of CPUs such as 0-3,8", c.ReservedSystemCPUs)
}

func (c *check) eachEntry(top string, visit func(key, name, value string)) {
	entries, _ := c.settings[top].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value, _ := entries[name].(string)
		visit(top+"."+name, name, value)
	}
}

// quantity reports whether value is a quantity of zero or more, and fails otherwise.
func (c *check) quantity(key, value string) bool {
	parsed, err := mcv1.Quantity(value).Parse()
	c.failIf(err != nil, key, "%v", err)
	c.failIf(parsed.Sign() < 0, key, "%s must not be negative", value)
	return err == nil && parsed.Sign() >= 0
}

// milli returns a quantity in thousandths, and zero for anything else.
func milli(value string) int64 {
	parsed, _ := mcv1.Quantity(value).Parse()
	return parsed.MilliValue()
}
