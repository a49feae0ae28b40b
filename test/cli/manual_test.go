package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/laminate-project/laminate/test/harness"
)

var (
	transcript = regexp.MustCompile("(?ms)^(````?)console\n(.*?)^````?\n\n")
	prompt     = regexp.MustCompile(`(?m)^\$ `)
	moment     = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
)

// replay runs each command of a page's console blocks, and wants the output that the page shows.
// In that output, a line "..." stands for any lines, and a time for any time.
func replay(t *testing.T, page string, env []string) {
	path := filepath.Join(harness.Root(t), page)
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	updated := string(text)
	commands := 0
	for _, block := range transcript.FindAllStringSubmatch(string(text), -1) {
		var actual strings.Builder
		for _, step := range prompt.Split(block[2], -1)[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			shell := exec.CommandContext(t.Context(), "sh", "-c", command)
			shell.Dir = harness.Root(t)
			shell.Env = env
			output, err := shell.CombinedOutput()
			if !errors.As(err, new(*exec.ExitError)) {
				harness.Must(t, err)
			}
			literal := regexp.QuoteMeta(moment.ReplaceAllString(shown, "TIME"))
			pattern := strings.ReplaceAll(literal, "\\.\\.\\.\n", `(?:.*\n)*`)
			if !regexp.MustCompile(`\A` + pattern + `\z`).Match(moment.ReplaceAll(output, []byte("TIME"))) {
				shown = string(output)
				if !*update {
					t.Fatalf("%s shows other output for `%s` than this:\n%s", page, command, output)
				}
			}
			actual.WriteString("$ " + command + "\n" + shown)
			commands++
		}
		updated = strings.Replace(updated, block[2], actual.String(), 1)
	}
	if commands == 0 {
		t.Fatalf("%s has no transcript", page)
	}
	if *update {
		harness.Must(t, renameio.WriteFile(path, []byte(updated), 0o644))
	}
}

func TestTheReadmeShowsRealOutput(t *testing.T) { replay(t, "README.md", shellEnv(t)) }

func TestTheGuideWorksFromTopToBottom(t *testing.T) {
	// The sandbox has the webhook, whose warnings kubectl prints.
	cluster := harness.Cluster(t)
	webhook, err := cluster.RegisterWebhook(t.Context())
	harness.Must(t, err)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		harness.Must(t, cluster.Client.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{}))
	})
	s := startSite(t, webhook)
	harness.Eventually(t, "the webhook answers", func() error { return cluster.CheckWebhook(t.Context()) })
	env := append(shellEnv(t), "KUBECONFIG="+cluster.Kubeconfig, "NODES="+filepath.Dir(s.nodes[0].Root))
	replay(t, "docs/guide.md", env)
}

func TestEveryExampleIsValidAndAccepted(t *testing.T) {
	examples := filepath.Join(harness.Root(t), "docs/examples")
	harness.Must(t, filepath.WalkDir(examples, func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if files, _ := filepath.Glob(filepath.Join(path, "*.yaml")); len(files) == 0 {
			return nil
		}
		if result := harness.Laminate(t, "", "validate", "-f", path); result.ExitCode != 0 {
			t.Errorf("%s: %s%s", path, result.Stdout, result.Stderr)
		}
		if result := harness.Kubectl(t, "", "apply", "--dry-run=server", "-f", path); result.ExitCode != 0 {
			t.Errorf("%s: %s", path, result.Stderr)
		}
		return nil
	}))
}

var invocation = regexp.MustCompile(`(?m)^ *(?:.* && )?laminate ([a-z]+(?: [^#|>\n]*)?)`)

// With --help a command line is parsed, and nothing is done.
func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	reference, err := os.ReadFile(filepath.Join(harness.Root(t), "docs/cli.md"))
	harness.Must(t, err)
	examples := string(reference)
	commands := strings.Fields("validate render plan wait status explain history diff pause resume retry rollback")
	for _, command := range commands {
		_, section, found := strings.Cut(harness.Laminate(t, "", command, "--help").Stdout, "Examples:\n")
		if !found {
			t.Errorf("laminate %s --help has no examples", command)
		}
		examples += section
	}
	for _, example := range invocation.FindAllStringSubmatch(examples, -1) {
		words := strings.Fields(example[1])
		result := harness.Laminate(t, "", append(words, "--help")...)
		if result.ExitCode != 0 || !strings.Contains(result.Stdout, "laminate "+words[0]) {
			t.Errorf("laminate %s: %s", example[1], result.Stderr)
		}
	}
}
