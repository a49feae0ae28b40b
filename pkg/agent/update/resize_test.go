package update_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// resized has twice the memory of a simulated host.
type resized struct {
	system.Simulated
	running bool
}

func (r resized) Facts() system.Facts {
	facts := r.Simulated.Facts()
	facts.MemoryBytes *= 2
	return facts
}

func (r resized) Running(context.Context, string) bool { return r.running }

func TestReservationsFollowAResizeAtBoot(t *testing.T) {
	const sizing, state = rendered.KubeletDir + "/89-laminate-sizing.conf", "/var/lib/kubelet/cpu_manager_state"
	sized := func(settings string) *config {
		return empty().kubelet(settings).file(rendered.SizingFile, `{"autoSizingReserved":true}`)
	}
	grown := func(settings string, kubeletRuns bool) *host {
		h := hostOn(t, sized(settings))
		h.put(state, "pinned")
		h.restartAs(func(s system.Simulated) system.System { return resized{s, kubeletRuns} })
		return h
	}
	for n, killed := 0, true; killed; n++ {
		h := grown("systemReserved: {cpu: '1'}", false)
		result := h.engine.State().Result
		killed = h.killedAt(n, func() { must(t, h.engine.Resize(t.Context())) })
		must(t, h.engine.Resize(t.Context()))
		h.restart()
		contains(t, "sizing", h.read(sizing), "memory: 4Gi")
		equal(t, "state, drift, actions and result",
			fmt.Sprint(h.read(state), h.drift(), h.actions(), h.engine.State().Result),
			fmt.Sprint("absent[] [] ", result))
		h.apply(sized("maxPods: 1"))
		contains(t, "sizing after the next update", h.read(sizing), "memory: 4Gi")
	}

	h := grown("maxPods: 1", true)
	must(t, h.engine.Resize(t.Context()))
	contains(t, "beneath a running kubelet", h.read(state)+h.read(sizing), "pinnedapiVersion")
	contains(t, "beneath a running kubelet", h.read(sizing), "memory: 2Gi")

	h = grown("memoryManagerPolicy: Static\nreservedMemory: [{numaNode: 0, limits: {memory: 2148Mi}}]", false)
	contains(t, "a size that would stop the kubelet", fmt.Sprint(h.engine.Resize(t.Context())), "reservedMemory")
	contains(t, "sizing", h.read(sizing), "memory: 2Gi")
}
