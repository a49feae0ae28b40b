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
	writesObject := request.SubResource == "" && len(request.Object.Raw) > 0
	if !known || !writesObject || keepsSpecAndSuffix(request.OldObject.Raw, request.Object.Raw) {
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
	if err != nil { // the checks of the object alone can still run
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
			response.Warnings = append(response.Warnings, escapeControls(found.String()))
		}
	}
	return response
}

// escapeControls writes control characters as Go does, such as \n. A warning travels in an
// HTTP header, and the API server drops a warning that has a control character.
func escapeControls(text string) string {
	escaped := strings.Trim(strconv.QuoteToGraphic(text), `"`)
	return strings.ReplaceAll(escaped, `\"`, `"`)
}

// keepsSpecAndSuffix reports an update that changes neither the spec, a pool's target aside,
// nor the suffix, other than by dropping it. An object that is already invalid must still be
// able to lose a finalizer, or to be pinned by a rollback.
func keepsSpecAndSuffix(old, next []byte) bool {
	type object struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec map[string]any `json:"spec"`
	}
	var before, after object
	if utiljson.Unmarshal(old, &before) != nil || utiljson.Unmarshal(next, &after) != nil {
		return false
	}
	delete(before.Spec, "configuration")
	delete(after.Spec, "configuration")
	suffixBefore, hadSuffix := before.Metadata.Annotations[mcv1.SuffixAnnotation]
	suffixAfter, hasSuffix := after.Metadata.Annotations[mcv1.SuffixAnnotation]
	setsNewSuffix := hasSuffix && (!hadSuffix || suffixBefore != suffixAfter)
	return reflect.DeepEqual(before.Spec, after.Spec) && !setsNewSuffix
}
