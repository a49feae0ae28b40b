package config

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// awaitAudit waits until harness.Audit finds that the CRs and their generated objects agree, and returns
// each CR's suffix by its name.
func (b *bed) awaitAudit() (suffixes map[string]string) {
	b.Helper()
	harness.Eventually(b, "the CRs and their generated objects agree", func() (err error) {
		suffixes, err = harness.Audit(harness.Configs(b), harness.MachineConfigs(b))
		return err
	})
	return suffixes
}

// owns waits until the CR's generated objects are exactly those named, in name order.
func (b *bed) owns(c config, want ...string) {
	b.Helper()
	b.awaitConfig(c, "owns its objects", func(v1.Conditions) error {
		var got []string
		for _, object := range harness.MachineConfigs(b) {
			if metav1.IsControlledBy(&object, c) {
				got = append(got, object.Name)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("it owns %q, want %q", got, want)
		}
		return nil
	})
}
