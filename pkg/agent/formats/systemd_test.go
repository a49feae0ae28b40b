package formats_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/formats"
)

const kubeadmUnit = `[Service]
ExecStart=/usr/bin/kubelet
Environment="KUBELET_KUBECONFIG_ARGS=--kubeconfig=/k" "KUBELET_CONFIG_ARGS=--config=/c"
EnvironmentFile=-/env
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS \
  $KUBELET_CONFIG_ARGS $KUBELET_EXTRA_ARGS --v=${LEVEL}
`

const variable = "KUBELET_CONFIG_ARGS"

func holding(text string) formats.Environment {
	return func(string) [][]byte { return [][]byte{[]byte(text)} }
}

func parseUnit(t *testing.T, files ...[]byte) formats.Unit {
	t.Helper()
	unit, err := formats.ParseUnit(files...)
	if err != nil {
		t.Fatal(err)
	}
	return unit
}

// units have the arguments that systemd gives their programs.
var units = map[string]struct{ unit, environment, want string }{
	"a byte order mark and CRLF":      {unit: "\ufeff[Service]\r\nExecStart=/p a \\\r\n b\r\n", want: `["a" "b"]`},
	"comments among continued lines":  {unit: "[Service]\nExecStart=/p a \\\n# x \\\n ; y\n b", want: `["a" "b"]`},
	"a comment continues nothing":     {unit: "[Service]\n# x \\\nExecStart=/p a", want: `["a"]`},
	"a continued last line":           {unit: "[Service]\nExecStart=/p a \\", want: `["a"]`},
	"an escaped backslash at the end": {unit: "[Service]\nExecStart=/p a\\\\\nType=exec", want: `["a\\"]`},
	"a line with no =":                {unit: "[Service]\noops\nExecStart=/p a", want: `["a"]`},
	"a long line": {
		unit: "[Service]\nExecStart=/p" + strings.Repeat(" ", 5000) + "a\n",
		want: `["a"]`,
	},
	"escapes": {
		unit: "[Service]\nExecStart=/p a\\.b 'c\\td' e\\sf \\x41 50%%",
		want: `["a\\.b" "c\td" "e f" "A" "50%"]`,
	},
	"prefixes": {unit: "[Service]\nExecStart=-@:/p name $A", want: `["$A"]`},
	"variables": {
		unit: "[Service]\nEnvironment='A=1 \"2 3\"'\nExecStart=/p $A ${A} x$A $$A",
		want: `["1" "2 3" "1 \"2 3\"" "x$A" "$A"]`,
	},
	"a bad assignment ends its line": {
		unit: "[Service]\nEnvironment=A=1 B=\\q C=3\nEnvironment=\"D=4\nEnvironment=E=5\n" +
			"ExecStart=/p $A $B $C $D $E",
		want: `["1" "5"]`,
	},
	"an unset variable": {
		unit: "[Service]\nEnvironment=A=1 B=2\nUnsetEnvironment=A B=3\nExecStart=/p $A $B",
		want: `["2"]`,
	},
	"a file with CRLF":            {environment: "A = 1 \r\n\r\nB=\"2\"\r\n", want: `["1" "2"]`},
	"a file with continued lines": {environment: "A=1 \\\n 2\nB=\"3 \\\n4\n5\"", want: `["1  2" "3 4\n5"]`},
	"a file with quotes": {
		environment: `A="1 \"2\" \x" '3 \' 4 "5"` + "\nB='open\nA=no",
		want:        `["1 \"2\" \\x3 \\4 \"5\"" "open\nA=no"]`,
	},
	"a file with comments": {
		environment: "#A=no \\\nA=1 # stays\n;B=no\nexport B=no\nB",
		want:        `["1 # stays" ""]`,
	},
	"a file with an escaped backslash": {environment: "A=1\\\\\nB=\\ 2\\ ", want: `["1\\" " 2 "]`},
}

func TestUnitsAreReadAsSystemdReadsThem(t *testing.T) {
	for name, c := range units {
		if c.unit == "" {
			c.unit = "[Service]\nEnvironmentFile=/env\nExecStart=/p ${A} ${B}"
		}
		got := fmt.Sprintf("%q", parseUnit(t, []byte(c.unit)).Args(holding(c.environment)))
		if got != `["/p" `+c.want[1:] {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestKubeletGetsItsFlagAndKeepsTheOthers(t *testing.T) {
	for _, c := range []struct{ dropIn, environment, want string }{
		{"", "# a\nLEVEL=2\nKUBELET_EXTRA_ARGS=\"--a\n--b\"", "--config=/c --config-dir=/d --a --b --v=2"},
		{"", "KUBELET_CONFIG_ARGS=--config /other", "--config /other --v= --config-dir=/d"},
		{
			`Environment='KUBELET_CONFIG_ARGS=--a=5%%\n--b=\\\\ "--c=d e"'`,
			"",
			`--a=5% --b=\ --c=d e --config-dir=/d --v=`,
		},
		{`Environment='KUBELET_CONFIG_ARGS=--a="open'`, "", "--a=open --v= --config-dir=/d"},
		{
			"ExecStart=\r\nExecStart=/usr/bin/kubelet --kubeconfig=/k \\\r\n# --old \\\r\n --new\r\n",
			"",
			"--new --config-dir=/d",
		},
	} {
		own := []byte(kubeadmUnit + c.dropIn)
		ours, err := parseUnit(t, own).KubeletDropIn("/d", variable, holding(c.environment))
		got := strings.Join(parseUnit(t, own, ours).Args(holding(c.environment)), " ")
		if got != "/usr/bin/kubelet --kubeconfig=/k "+c.want || err != nil {
			t.Errorf("got %s (%v), want %s", got, err, c.want)
		}
	}
	openQuote := parseUnit(t, []byte("[Service]\nExecStart=/kubelet 'open"))
	if _, err := openQuote.KubeletDropIn("/d", variable, holding("")); err == nil {
		t.Error("a flag that would land within quotes was not refused")
	}
}

func FuzzKubeletUnit(f *testing.F) {
	f.Add([]byte(kubeadmUnit), "KUBELET_EXTRA_ARGS='--feature-gates=A=true --v 3 --reserved-memory 0:memory=1Gi'")
	for _, c := range units {
		f.Add([]byte(c.unit), c.environment)
	}
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		unit, err := formats.ParseUnit(file)
		if err != nil {
			return
		}
		unit.Install("WantedBy")
		before := unit.Args(holding(text))
		formats.ApplyFlags(formats.Settings{}, before)
		dropIn, err := unit.KubeletDropIn("/d", variable, holding(text))
		if err != nil || formats.Flag(before, "config-dir") != "" {
			return
		}
		after := parseUnit(t, file, dropIn).Args(holding(text))
		at := slices.Index(after, "--config-dir=/d")
		if at < 0 || !slices.Equal(slices.Concat(after[:at], after[at+1:]), before) {
			t.Fatalf("%q became %q", before, after)
		}
	})
}
