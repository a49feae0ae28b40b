package pass

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// maxNote is the length in bytes of the longest note that the API server accepts.
const maxNote = 1024

// Events records one controller's events.
type Events struct {
	recorder events.EventRecorder
	action   string
}

// NewEvents returns the events of an action, such as Render.
func NewEvents(mgr manager.Manager, action string) Events {
	return Events{recorder: mgr.GetEventRecorder("laminate"), action: action}
}

// Emit records an event of a type. Related may be nil.
func (e Events) Emit(object, related runtime.Object, eventType, reason, note string) {
	if len(note) > maxNote {
		note = note[:maxNote]
	}
	note = strings.ToValidUTF8(note, "") // the cut may have split a character
	e.recorder.Eventf(object, related, eventType, reason, e.action, "%s", note)
}

// Warn records a warning.
func (e Events) Warn(object runtime.Object, reason, note string) {
	e.Emit(object, nil, corev1.EventTypeWarning, reason, note)
}

// Failed returns err, the result of the work on an object. It records a warning too, unless
// the work only lost a race or was cut short.
func (e Events) Failed(ctx context.Context, object runtime.Object, reason string, err error) error {
	if err != nil && !LostRace(err) && ctx.Err() == nil {
		e.Warn(object, reason, err.Error())
	}
	return err
}
