//go:build node

package node

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
	"github.com/laminate-project/laminate/test/registry"
)

func TestMirrors(t *testing.T) {
	b := begin(t)
	source, mirror := registry.Start(b, "source.test"), registry.Start(b, "mirror.test")
	b.vm.Expose(b, "source.test", 443, source.Address)
	b.vm.Expose(b, "source.test", 5000, source.Address)
	b.vm.Expose(b, "mirror.test", 443, mirror.Address)
	digest := mirror.Push(b, "digests/team/app:1", b.vm.Busybox(b, "by digest"))
	mirror.Push(b, "tags/team/app:1", b.vm.Busybox(b, "by tag"))
	source.Push(b, "team/unmirrored:1", b.vm.Busybox(b, "at the source"))

	// The host trusts the source through a file of its own, and a layer brings the mirror's CA.
	const ownDir = "/etc/containerd/certs.d/source.test"
	const ownText = "ca = 'own.pem'\n[header]\nx-own = 'yes'\n[host]"
	b.run("mkdir -p " + ownDir)
	b.vm.Put(b, ownDir+"/hosts.toml", []byte(ownText), 0o600)
	b.vm.Put(b, ownDir+"/own.pem", source.Authority, 0o600)
	pod := b.startResident()
	expectDisruption := b.disruption()

	trust := harness.FileLayer("50-mirror-ca", pool,
		"/etc/containerd/certs.d/mirror.test/ca.crt", string(mirror.Authority))
	digests := harness.DigestMirrors("digests", "source.test mirror.test/empty mirror.test/digests")
	tags := harness.TagMirrors("tags", "source.test:5000 mirror.test/tags NeverContactSource")
	b.apply(trust, digests, tags)

	b.expectPull("source.test/team/app@"+digest, true)
	b.expectPull("source.test:5000/team/app:1", true)
	b.expectPull("source.test:5000/team/unmirrored:1", false)
	if !mirror.Asked("/v2/tags/team/unmirrored/manifests/1") || source.Asked("") {
		b.Fatalf("the source was contacted, or the mirror was not")
	}
	b.expectPull("source.test/team/app:1", false)
	if mirror.Asked("") || !source.Asked("/v2/team/app/manifests/1") {
		b.Fatalf("a tag was asked of a digest mirror, or not of the source")
	}
	b.expectPull("source.test/team/unmirrored:1", true)

	// Once wired in, a change of mirrors restarts nothing.
	containerd := b.invocation("containerd")
	closed := harness.DigestMirrors("closed", "source.test mirror.test/digests NeverContactSource")
	b.apply(closed)
	mirror.Asked("")
	source.Asked("")
	b.expectPull("source.test/team/app:1", false)
	if mirror.Asked("") || source.Asked("") || b.invocation("containerd") != containerd {
		b.Fatalf("with only digest mirrors and NeverContactSource, a tag was asked for, or containerd restarted")
	}

	b.remove(closed, digests, tags, trust)
	b.expectOutput("cat "+ownDir+"/hosts.toml", ownText)
	b.run("rm " + ownDir + "/hosts.toml " + ownDir + "/own.pem && rmdir " + ownDir + " /etc/containerd/certs.d")
	expectDisruption(0, 0)
	pod.expectUntouched()
}

// expectPull runs a pod from an image, or sees that the image cannot be pulled.
func (b *bed) expectPull(image string, works bool) {
	b.Helper()
	defer b.step(fmt.Sprintf("pull %.40s: %v", image, works))
	pod := vm.Pod("true")
	pod.Spec.Containers[0].Image = image
	pod.Spec.Containers[0].ImagePullPolicy = corev1.PullAlways
	harness.Create(b, pod)
	api := harness.Cluster(b).Client
	b.eventually("the pull of "+image+" ends", func() error {
		harness.Must(b, api.Get(b.Context(), client.ObjectKeyFromObject(pod), pod))
		failed := slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			waiting := status.State.Waiting
			return waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff"}, waiting.Reason)
		})
		err := fmt.Errorf("the pod for %s has status %s", image, &pod.Status)
		if !failed && pod.Status.Phase != corev1.PodSucceeded {
			return err
		} else if failed == works {
			b.Fatalf("%v", err)
		}
		return nil
	})
	// Until the pod is gone the kubelet may try again, and that try would be taken for the next pull.
	harness.Delete(b, pod)
	b.eventually("the pod is gone", func() error {
		if err := api.Get(b.Context(), client.ObjectKeyFromObject(pod), pod); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s is left", pod.Name)
	})
}
