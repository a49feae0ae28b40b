package webhook

import (
	"context"
	"reflect"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

type reviewer struct{ view *view.View }

// Handle refuses an object that is wrong in itself. A clash with other objects is
// only a warning, because the next object of the same apply may put it right.
func (r reviewer) Handle(ctx context.Context, request admission.Request) admission.Response {
	kind, known := evaluate.ObjectKinds()[request.Kind.Kind]
	if !known || request.SubResource != "" || len(request.Object.Raw) == 0 || isSameIntent(request.OldObject.Raw, request.Object.Raw) {
		return admission.Allowed("")
	}
	object := kind.New()
	if err := utiljson.Unmarshal(request.Object.Raw, object); err != nil {
		return admission.Denied(err.Error())
	}
	if object.GetDeletionTimestamp() != nil {
		return admission.Allowed("")
	}
	object.SetGeneration(0) // this spec is not stored, and may never be
	snapshot, err := r.view.CachedSnapshot(ctx)
	if err != nil {
		snapshot = evaluate.New(evaluate.Objects{}, nil)
	}
	return review(finding.Object{Kind: request.Kind.Kind, Name: object.GetName()}, object, snapshot)
}

func review(id finding.Object, object metav1.Object, snapshot *evaluate.Snapshot) admission.Response {
	if own := evaluate.Alone(id, object, snapshot.Objects.Pools); own.Failed() {
		return admission.Denied(own.Errors().On(finding.Object{}).String())
	}
	response := admission.Allowed("")
	for _, found := range evaluate.Converged(snapshot.Objects.With(object), snapshot).Findings() {
		if found.Object == id || found.Mentions(id) {
			// A warning travels in an HTTP header, and the API server drops one with a control character.
			response.Warnings = append(response.Warnings, strings.ReplaceAll(strings.Trim(strconv.QuoteToGraphic(found.String()), `"`), `\"`, `"`))
		}
	}
	return response
}

// isSameIntent reports an update that leaves alone the spec and the suffix. An object that
// is already invalid must still be able to lose a finalizer, or to be pinned by a rollback.
func isSameIntent(old, next []byte) bool {
	type intent struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec map[string]any `json:"spec"`
	}
	var before, after intent
	if utiljson.Unmarshal(old, &before) != nil || utiljson.Unmarshal(next, &after) != nil {
		return false
	}
	delete(before.Spec, "configuration")
	delete(after.Spec, "configuration")
	suffixBefore, hadSuffix := before.Metadata.Annotations[mcv1.SuffixAnnotation]
	suffixAfter, hasSuffix := after.Metadata.Annotations[mcv1.SuffixAnnotation]
	return reflect.DeepEqual(before.Spec, after.Spec) && (!hasSuffix || hadSuffix && suffixBefore == suffixAfter)
}
