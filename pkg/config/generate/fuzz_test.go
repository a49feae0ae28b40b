package generate

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// FuzzTranslate checks that a spec with no error gives files that their readers take, with every value in it.
func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{
		"logLevel: 2\nkubeletConfig: {maxPods: 5, evictionHard: {memory.available: 1Gi}, " +
			"reservedMemory: [{limits: {memory: 1}}]}",
		"kubeletConfig: {staticPodURLHeader: {a: [b]}, syncFrequency: 1m, failSwapOn: false, " +
			"memoryThrottlingFactor: 0.5, logging: {flushFrequency: 5}}",
		"autoSizingReserved: true\ntlsSecurityProfile: {type: Old}\nkubeletConfig: {tracing: {}, " +
			"featureGates: {A: true}, registerWithTaints: [{key: a, effect: NoSchedule}]}",
		"containerRuntimeConfig: {pidsLimit: 40, overlaySize: 1G, additionalImageStores: [{path: /a}]}",
		"containerRuntimeConfig: {logLevel: info, logSizeMax: 9e3, defaultRuntime: runc, " +
			"additionalLayerStores: [{path: /b}]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return
		}
		object := fmt.Appendf(nil, `{"spec": %s}`, spec)
		for _, kind := range Kinds {
			config := kind.Descriptor.APIs[0].New()
			if err := strictjson.UnmarshalCaseSensitivePreserveInts(object, config); err != nil {
				continue
			}
			for _, runtime := range runtimes {
				checkTranslation(t, kind, config, runtime)
			}
		}
	})
}

func checkTranslation(t *testing.T, kind *Kind, config mcv1.Config, runtime mcv1.ContainerRuntime) {
	if _, found := kind.Descriptor.Translate(config, runtime); found.Failed() {
		return
	}
	result := kind.translate(config, runtime)
	if found := append(result.findings, render.Parse(result.spec).Findings...); found.Failed() {
		t.Fatalf("the generated layer is refused: %s", found)
	}
	files := filesOf(t, result.spec)
	switch config := config.(type) {
	case *mcv1.KubeletConfig:
		checkKubeletFile(t, config.Spec, []byte(files[rendered.KubeletFile]))
	case *mcv1.ContainerRuntimeConfig:
		checkRuntimeFiles(t, config.Spec.ContainerRuntimeConfig, files)
	}
}

func checkKubeletFile(t *testing.T, spec mcv1.KubeletConfigSpec, file []byte) {
	var typed, written map[string]any
	if len(file) > 0 {
		unknown, err := strictjson.UnmarshalStrict(file, new(v1beta1.KubeletConfiguration))
		if err != nil || len(unknown) > 0 {
			t.Fatalf("the kubelet cannot read %s: %v %v", file, err, unknown)
		}
		_ = json.Unmarshal(file, &written) // it was read a moment ago
	}
	if spec.KubeletConfig != nil {
		_ = json.Unmarshal(spec.KubeletConfig.Raw, &typed) // or there would be a finding
	}
	if logging, ok := typed["logging"].(map[string]any); ok && spec.LogLevel != nil {
		delete(logging, "verbosity")
	}
	checkKept(t, "", typed, written)
}

func checkKept(t *testing.T, at string, typed, written any) {
	switch typed := typed.(type) {
	case map[string]any:
		object, _ := written.(map[string]any)
		for key, value := range typed {
			checkKept(t, at+"."+key, value, object[key])
		}
	case []any:
		list, isList := written.([]any)
		if !isList || len(list) != len(typed) {
			t.Fatalf("%s is %v, not %v", at, written, typed)
		}
		for i, value := range typed {
			checkKept(t, at, value, list[i])
		}
	default:
		if typed != written && !meansUnset(at, typed) {
			t.Fatalf("%s is %#v, not %#v", at, written, typed)
		}
	}
}

func meansUnset(at string, value any) bool {
	duration, err := time.ParseDuration(fmt.Sprint(value))
	isDuration := durationKey.MatchString(at)
	isZeroDuration := isDuration && err == nil && duration == 0
	isEmptyName := value == "" && strings.Contains(".containerRuntimeEndpoint.kind.apiVersion", at)
	return value == nil || isZeroDuration || isEmptyName
}

var durationKey = regexp.MustCompile(`(Frequency|Period|Timeout|Age|TTL|Interval|Pods)$`)

func checkRuntimeFiles(t *testing.T, settings mcv1.RuntimeSettings, files map[string]string) {
	written := map[string]string{}
	for path, text := range files {
		var tables map[string]any
		if err := toml.Unmarshal([]byte(text), &tables); err != nil {
			t.Fatalf("%s cannot be read: %v", path, err)
		}
		key, _ := render.Setting{Kind: render.KindFile, Name: path, Part: render.PartContents}.ConfigKey()
		written[key] = fmt.Sprint(tables)
	}
	for declared, value := range reflect.ValueOf(settings).Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		for _, want := range spellings(t, value) {
			if !strings.Contains(written[name], want) {
				t.Fatalf("%s is written as %q, which lacks %q", name, written[name], want)
			}
		}
	}
}

// spellings returns what the file of a runtime setting must hold.
func spellings(t *testing.T, setting reflect.Value) (words []string) {
	if setting.IsZero() {
		return nil
	}
	switch value := setting.Interface().(type) {
	case []mcv1.Store:
		for _, store := range value {
			words = append(words, store.Path)
		}
		return words
	case mcv1.Quantity:
		size, err := value.Parse()
		if err != nil {
			t.Fatal(err)
		}
		if size.IsZero() {
			return nil
		}
		if size.Sign() < 0 {
			return []string{"-1]"}
		}
		return []string{fmt.Sprint(size.Value(), "]")}
	default:
		return []string{fmt.Sprint(":", value, "]")}
	}
}
