package yamldoc

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

type object = map[string]any

// read returns the values of a file's documents that are not empty, and all the warnings.
func read(text string) (values []any, warnings []Warning, err error) {
	documents, warnings, err := Split([]byte(text))
	if err != nil {
		return nil, nil, err
	}
	for _, document := range documents {
		value, more, err := document.Decode()
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, more...)
		if value != nil {
			values = append(values, value)
		}
	}
	return values, warnings, nil
}

func lastDocument(t *testing.T, text string) Document {
	t.Helper()
	documents, _, err := Split([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[len(documents)-1]
}

func TestFilesReadAsInKubectl(t *testing.T) {
	a := object{"a": int64(1)}
	b := object{"b": int64(2)}
	for name, test := range map[string]struct {
		text string
		want []any
	}{
		"nothing":               {"", nil},
		"only comments":         {"# note\n---\n", nil},
		"two documents":         {"---\na: 1\n--- # note\nb: 2", []any{a, b}},
		"an end marker":         {"a: 1\n...\n---\nb: 2\n...\n", []any{a, b}},
		"CRLF":                  {"a: 1\r\n---\r\nb: 2\r\n", []any{a, b}},
		"a byte order mark":     {"\ufeffa: 1", []any{a}},
		"UTF-16":                {"\xff\xfea\x00:\x00 \x001\x00", []any{a}},
		"a JSON stream":         {`{"a": 1} {"b": 2}`, []any{a, b}},
		"JSON, then YAML":       {"{\"a\": 1}\n---\nb: 2", []any{a, b}},
		"flow style":            {"{a: 1}", []any{a}},
		"YAML 1.1":              {"[yes, off, 0644, '0644', ~]", []any{[]any{true, false, int64(420), "0644", nil}}},
		"a whole float":         {"[1.0, 1.5]", []any{[]any{int64(1), 1.5}}},
		"keys that are no text": {"1: x\nyes: z", []any{object{"1": "x", "true": "z"}}},
		"a merge key":           {"<<: {a: 0}\na: 1", []any{a}},
	} {
		got, warnings, err := read(test.text)
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %#v, %v and %v; want %#v", name, got, warnings, err, test.want)
		}
	}
}

func TestTextThatWasProbablyNotMeantIsReadWithAWarning(t *testing.T) {
	for name, test := range map[string]struct {
		text, value, message string
		line                 int
		lossy                bool
	}{
		"a repeated key": {
			text: "#\n---\na: old\na: new", value: "new", line: 4, message: `the key "a" is repeated`,
		},
		"a repeated key in JSON": {
			text: "{\"a\": \"old\",\n\"a\": \"new\"}", value: "new", line: 2, message: `the key "a" is repeated`,
		},
		"Latin-1": {
			text: "#\na: caf\xe9", value: "caf\ufffd", line: 2, message: "not UTF-8", lossy: true,
		},
		"text after an end marker": {
			text: "#\n---\na: old\n...\na: new", value: "old", line: 3, message: "more text follows", lossy: true,
		},
	} {
		values, warnings, err := read(test.text)
		if err != nil || len(warnings) != 1 || !reflect.DeepEqual(values, []any{object{"a": test.value}}) {
			t.Errorf("%s: got %v, %v and %v", name, values, warnings, err)
			continue
		}
		got := warnings[0]
		if got.Line != test.line || got.Lossy != test.lossy || !strings.Contains(got.Message, test.message) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestASyntaxErrorHasTheFilesLineAndAdvice(t *testing.T) {
	for _, test := range []struct {
		text   string
		line   int
		advice string
	}{
		{"a: 1\n---\nb:\n\tc: 1", 4, "indent with spaces, not tabs"},
		{"```yaml\na: 1", 1, "remove the Markdown fence"},
		{"%YAML 1.1\n---\na: 1", 1, "kubectl takes no % directives"},
		{"a\x00:\x00", 1, "if the file is UTF-16"},
		{"a: 1\n---\nb: \x1b", 3, "line 3 has a control character"},
		{"a: 1\nb:\u00a02\nc: 3", 3, "line 2 has a non-breaking space"},
		{"a: 1\n--- b: 2", 1, "put the separator on a line of its own"},
		{"{}\n{}\n\n{a}", 4, "in the value that starts here"},
	} {
		_, _, err := read(test.text)
		syntax, isSyntax := errors.AsType[*SyntaxError](err)
		if !isSyntax || syntax.Line != test.line || !strings.Contains(syntax.Message, test.advice) {
			t.Errorf("%q: got %v, want line %d and %q", test.text, err, test.line, test.advice)
		}
	}
}

func TestAFileMayHaveTwoMillionValues(t *testing.T) {
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		if err := checkValueCount([]byte("a" + strings.Repeat(mark, 2_000_000))); err != nil {
			t.Errorf("%q at the limit: %v", mark, err)
		}
		if _, _, err := Split([]byte(strings.Repeat(mark, 2_000_001))); !errors.Is(err, ErrTooManyValues) {
			t.Errorf("%q past the limit: %v", mark, err)
		}
	}
}

func TestAliasedIsAboutWhatAliasesAdd(t *testing.T) {
	anchor := "a: &a " + strings.Repeat("x", 1000) + "\n"
	doubling := "v0: &v0 x\n"
	for i := range 100 {
		doubling += fmt.Sprintf("v%d: &v%[1]d [*v%d, *v%[2]d]\n", i+1, i)
	}
	for name, test := range map[string]struct {
		text        string
		least, most int
	}{
		"an unused anchor":       {anchor, 0, 0},
		"signs in text":          {"a: 'x &y *z'", 0, 0},
		"two aliases":            {anchor + "b: [*a, *a]", 2000, 2100},
		"an alias of aliases":    {anchor + "b: &b [*a, *a]\nc: *b", 4000, 4200},
		"more than an int holds": {doubling, 1 << 29, 1 << 30},
	} {
		if got := lastDocument(t, test.text).Aliased(); got < test.least || got > test.most {
			t.Errorf("%s: got %d, want %d to %d", name, got, test.least, test.most)
		}
	}
}

func TestAFieldsLineIsThatOfItsKeyOrItsNearestParent(t *testing.T) {
	locator := lastDocument(t, `first: document
---
labels: &labels
  a: short
  a.b/c: long
spec:
  files:
  - path: /a
  - mode: 0644
    path: /b
  selector: *labels
`).Locator()
	for fieldPath, want := range map[string]int{
		"":                   3,
		"absent":             3,
		"labels[a]":          4,
		"labels[a.b/c]":      5,
		"labels.a.b/c":       5,
		"spec.files[0]":      8,
		"spec.files[1].path": 10,
		"spec.files[1].user": 9,
		"spec.files[2].path": 7,
		"spec.selector.a":    4,
	} {
		if got := locator.Line(fieldPath); got != want {
			t.Errorf("%q: got line %d, want %d", fieldPath, got, want)
		}
	}
}

func TestYAMLReadsBackAsItWasWritten(t *testing.T) {
	for _, test := range []struct {
		value object
		want  string
	}{
		{object{"b": []any{int64(1), "no"}, "a": "0644"}, "a: \"0644\"\nb:\n- 1\n- \"no\"\n"},
		{object{"a": int64(1<<53 + 1)}, "a: 9007199254740993\n"},
		{object{"a": "\u007f\u0085"}, `a: "\x7F\N"` + "\n"},
		{object{"a": []any{object{"<<": "x"}}}, `{"a":[{"\u003c\u003c":"x"}]}` + "\n"},
	} {
		text, err := YAML(test.value)
		if err != nil || string(text) != test.want {
			t.Errorf("got %q and %v, want %q", text, err, test.want)
		}
		if got, _, err := read(string(text)); err != nil || !reflect.DeepEqual(got, []any{test.value}) {
			t.Errorf("%q reads back as %#v and %v", text, got, err)
		}
	}
}
