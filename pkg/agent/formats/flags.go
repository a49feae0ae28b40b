package formats

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/templates"
)

// Flag returns the last value that args give a flag under any of its names.
func Flag(args []string, names ...string) (value string) {
	for _, flag := range parseFlags(args) {
		if slices.Contains(names, flag.name) {
			value = flag.value
		}
	}
	return value
}

type flag struct{ name, value string }

var (
	flagName       = regexp.MustCompile(`^-[^0-9]`) // -1 is a value
	shortVerbosity = regexp.MustCompile(`^-v([0-9]+)$`)
)

func parseFlags(args []string) (flags []flag) {
	for i, arg := range args {
		if !flagName.MatchString(arg) {
			continue
		}
		arg = shortVerbosity.ReplaceAllString(arg, "v=$1")
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue {
			value = "true"
			if i+1 < len(args) && !flagName.MatchString(args[i+1]) {
				value = args[i+1]
			}
		}
		flags = append(flags, flag{strings.ReplaceAll(name, "_", "-"), value})
	}
	return flags
}

var flagKeys = sync.OnceValue(func() (keys map[string]string) {
	if err := yaml.Unmarshal(templates.KubeletFlags, &keys); err != nil {
		panic(err) // embedded, and read by the tests
	}
	return keys
})

// ApplyFlags lays a command line over settings as the kubelet does: a flag replaces
// its key, a list or map adds to the same flag before it, and feature gates merge with
// the files' too. It returns the flag behind each key.
func ApplyFlags(settings Settings, args []string) map[string]string {
	origins := map[string]string{}
	for _, flag := range parseFlags(args) {
		key, known := flagKeys()[flag.name]
		if !known {
			continue
		}
		value := flagValue(key, flag.value)
		if origins[key] != "" || key == "featureGates" {
			value = joined(settings[key], value)
		}
		// Setting the key fails if a file has a scalar in place of an object. So does the kubelet then.
		if unstructured.SetNestedField(settings, value, strings.Split(key, ".")...) == nil {
			origins[key] = "--" + flag.name
		}
	}
	signals, _ := settings["evictionHard"].(Settings)
	if origins["evictionHard"] != "" && signals["memory.available"] == nil {
		signals["memory.available"] = signalOff
	}
	return origins
}

func joined(earlier, later any) any {
	switch later := later.(type) {
	case []any:
		list, _ := earlier.([]any)
		return append(list, later...)
	case Settings:
		if pairs, isMap := earlier.(Settings); isMap {
			maps.Copy(pairs, later)
			return pairs
		}
	}
	return later
}

func flagValue(key, text string) any {
	switch key {
	case "allowedUnsafeSysctls", "clusterDNS", "enforceNodeAllocatable", "tlsCipherSuites":
		list := []any{}
		for _, item := range fields(text, ',') {
			list = append(list, item)
		}
		return list
	case "cpuManagerPolicyOptions", "evictionHard", "evictionMinimumReclaim", "evictionSoft",
		"evictionSoftGracePeriod", "kubeReserved", "qosReserved", "systemReserved", "topologyManagerPolicyOptions":
		return pairs(text)
	case "featureGates":
		gates := pairs(text)
		for name, value := range gates {
			gates[name], _ = strconv.ParseBool(value.(string))
		}
		return gates
	case "reservedMemory":
		nodes := []any{}
		for _, item := range fields(text, ';') {
			node, limits, _ := strings.Cut(item, ":")
			nodes = append(nodes, Settings{"numaNode": scalar(node), "limits": pairs(limits)})
		}
		return nodes
	case "reservedSystemCPUs", "containerLogMaxSize":
		return text
	}
	return scalar(text)
}

func fields(text string, separator rune) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == separator })
}

func pairs(text string) Settings {
	found := Settings{}
	for _, item := range fields(text, ',') {
		name, value, _ := strings.Cut(strings.Replace(item, "<", "=", 1), "=")
		found[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return found
}

func scalar(text string) any {
	var number float64
	if json.Unmarshal([]byte(text), &number) == nil {
		return number
	}
	if truth, err := strconv.ParseBool(text); err == nil {
		return truth
	}
	return text
}
