package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// FuzzLoad holds the loader to the libraries that kubectl reads with: it must take what they
// take, read the same values, and keep each one of an object that it does not refuse.
func FuzzLoad(f *testing.F) {
	const start = "apiVersion: machineconfiguration.openshift.io/v1\nmetadata: {name: a}\nkind: "
	for _, seed := range []string{
		"a: [1, 1.0, -0, 0b1, 1e400, y, 2001-01-01, '', {1: 2}]\n--- # c\n? b\n: >+\n  c\n\n",
		`{"a": 1.0} {"b": "\ud800"}`,
		"{a: 1}\n---\n\xe9",
		clean + "---\n" + asJSON,
		asJSON + "\r\n" + clean,
		"\ufeff" + `{"kind": "List", "items": [` + asJSON + "]}",
		start + "MachineConfigPool\nspec: {maxUnavailable: 5%, paused: yes, " +
			"rollout: {windows: [{cron: '0 2 * * 6', duration: 1h}], historyLimit: 010}}",
		start + "MachineConfig\nspec:\n  kernelArguments: [&a x, *a]\n  <<: {fips: on}\n" +
			"  config:\n    k: |\n      text\n    n: [1.5, 1e3, ~, !!binary aGk=]",
		start + "ContainerRuntimeConfig\n" +
			"spec: {containerRuntimeConfig: {pidsLimit: 0x40, overlaySize: 8, logSizeMax: 1Gi}}\n...\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set := loadText(t, text)
		for _, problem := range set.Report(evaluate.Converged(set.Objects, nil).Findings()) {
			if problem.File == "" || problem.Message == "" {
				t.Errorf("%+v has no place or no cause", problem)
			}
		}
		sent, err := readAsKubectl(text)
		if again, _ := readAsKubectl(text); err != nil || !reflect.DeepEqual(sent, again) {
			return // it is refused, or has keys such as 1 and "1", of which any may win
		}
		got := decodeAll(t, text)
		want := make([]any, len(sent))
		for i, raw := range sent {
			_ = utiljson.Unmarshal(raw, &want[i]) // the decoder has checked it
		}
		// kubectl loses a last line that just fills its buffer of 4096 bytes,
		// and mends bad UTF-8 in another way after a byte order mark.
		mayLoseLine := len(text) >= 4096
		mendsOtherwise := strings.HasPrefix(text, "\ufeff") && !utf8.ValidString(text)
		if !mayLoseLine && !mendsOtherwise && !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %#v\nwant %#v", got, want)
		}
		if len(set.Problems) == 0 {
			checkNothingLost(t, set, sent)
		}
	})
}

func readAsKubectl(text string) (sent []json.RawMessage, err error) {
	decoded := transform.NewReader(strings.NewReader(text), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	for decoder := utilyaml.NewYAMLOrJSONDecoder(decoded, 4096); ; {
		var one runtime.RawExtension
		if err := decoder.Decode(&one); errors.Is(err, io.EOF) {
			return sent, nil
		} else if err != nil {
			return nil, err
		}
		if one.Raw != nil {
			if err := utiljson.Unmarshal(one.Raw, new(any)); err != nil {
				return nil, err
			}
			sent = append(sent, one.Raw)
		}
	}
}

func decodeAll(t *testing.T, text string) []any {
	documents, _, err := yamldoc.Split([]byte(text))
	values := []any{}
	for _, one := range documents {
		value, _, failure := one.Decode()
		err = errors.Join(err, failure)
		if value != nil {
			values = append(values, value)
		}
	}
	if err != nil {
		t.Fatalf("kubectl takes this: %v", err)
	}
	return values
}

func checkNothingLost(t *testing.T, set *Set, sent []json.RawMessage) {
	check := func(item runtime.Object) error {
		object := item.(*unstructured.Unstructured)
		if kind, ours := evaluate.ObjectKinds()[object.GetKind()]; !ours || kind.APIVersion != object.GetAPIVersion() {
			return nil
		}
		id := finding.Object{Kind: object.GetKind(), Name: object.GetName()}
		var loaded map[string]any
		if err := typecheck.Convert(set.origins[id].item.object, &loaded); err != nil {
			return err
		}
		metadata, _ := object.Object["metadata"].(map[string]any)
		written := map[string]any{
			"spec": object.Object["spec"],
			"metadata": map[string]any{
				"name":        metadata["name"],
				"labels":      metadata["labels"],
				"annotations": metadata["annotations"],
			},
		}
		return lost("", written, loaded)
	}
	for _, raw := range sent {
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(raw, nil, nil)
		if err != nil {
			return
		}
		if list, isList := decoded.(*unstructured.UnstructuredList); isList {
			err = list.EachListItem(check)
		} else {
			err = check(decoded)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// lost finds a value that is written and not loaded. A zero may be left out, and a quantity become a string.
func lost(at string, written, loaded any) (err error) {
	switch written := written.(type) {
	case nil:
	case map[string]any:
		object, _ := loaded.(map[string]any)
		for key, value := range written {
			err = errors.Join(err, lost(at+"."+key, value, object[key]))
		}
	case []any:
		list, _ := loaded.([]any)
		if len(list) != len(written) {
			return fmt.Errorf("%s has %d entries, not %d", at, len(list), len(written))
		}
		for i, value := range written {
			err = errors.Join(err, lost(fmt.Sprint(at, "[", i, "]"), value, list[i]))
		}
	default:
		var same any
		_ = typecheck.Convert(written, &same) // it came from JSON
		text, _ := json.Marshal(written)
		isOmittedZero := loaded == nil && reflect.ValueOf(written).IsZero()
		if loaded != same && loaded != string(text) && !isOmittedZero {
			return fmt.Errorf("%s is %#v, not %#v", at, loaded, written)
		}
	}
	return err
}
