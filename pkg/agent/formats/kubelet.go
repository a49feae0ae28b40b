package formats

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"reflect"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
)

// Settings are kubelet settings, as JSON decodes them.
type Settings = map[string]any

// signalOff stands for an eviction signal that a host leaves out, and that so has no default.
const signalOff = "0%"

// MainDefaults returns, as a patch, the defaults that the kubelet derives from its
// main file before it reads any drop-in, where they differ from the usual ones.
func MainDefaults(main Settings) Settings {
	patch := Settings{}
	if pulls, _ := main["maxParallelImagePulls"].(float64); pulls > 1 && main["serializeImagePulls"] == nil {
		patch["serializeImagePulls"] = false
	}
	signals, hasSignals := main["evictionHard"].(Settings)
	if hasSignals && signals["memory.available"] == nil && main["mergeDefaultEvictionSettings"] != true {
		patch["evictionHard"] = Settings{"memory.available": signalOff}
	}
	return patch
}

// Overridden returns the first key, with dots, that has another value in effective
// than in wanted, or the empty string.
func Overridden(wanted, effective Settings) string {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if inner, isMap := wanted[key].(Settings); isMap {
			other, _ := effective[key].(Settings)
			if found := Overridden(inner, other); found != "" {
				return key + "." + found
			}
		} else if !reflect.DeepEqual(wanted[key], effective[key]) {
			return key
		}
	}
	return ""
}

// HealthzURL is where a kubelet with these settings answers, if anywhere.
func HealthzURL(settings Settings) string {
	port, set := settings["healthzPort"].(float64)
	if set && port == 0 {
		return ""
	}
	address, _ := settings["healthzBindAddress"].(string)
	if ip := net.ParseIP(address); ip == nil || ip.IsUnspecified() {
		address = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(address, fmt.Sprint(cmp.Or(port, 10248))) + "/healthz"
}

// Sizing returns a kubelet drop-in that reserves for the system what OpenShift's
// autoSizingReserved would on a host of this size.
func Sizing(memoryBytes uint64, cpus int) []byte {
	memory := 1.0
	if gib := float64(memoryBytes >> 30); gib > 128 {
		memory = 7.72 + 0.02*(gib-120)
	} else if gib > 8 {
		memory = 1 + 0.06*(gib-8)
	}
	milliCPU := max(500, (60+12*(cpus-1)+5)/10*10)
	roundedGiB := int(math.Floor(memory + 0.5 + 1e-9))
	const dropIn = `apiVersion: %s
kind: %s
systemReserved:
  cpu: %dm
  ephemeral-storage: 1Gi
  memory: %dGi
`
	return fmt.Appendf(nil, dropIn, kubelet.Header["apiVersion"], kubelet.Header["kind"], milliCPU, roundedGiB)
}
