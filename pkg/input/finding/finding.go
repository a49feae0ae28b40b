// Package finding describes problems in users' objects, each with its object and field.
//
// The package is pure: it touches no cluster, disk or clock.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/base/lists"
)

// Object names an API object.
type Object struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (o Object) String() string { return strings.TrimSuffix(o.Kind+"/"+o.Name, "/") }

// Finding is one problem. Its message gives the cause and, where there is one,
// the fix. It never quotes the contents of a file.
type Finding struct {
	Object  Object `json:"object,omitzero"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// Warning marks a problem that stops nothing.
	Warning bool `json:"warning,omitempty"`
}

func (f Finding) String() string {
	text := f.Message
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.Object != (Object{}) {
		text = f.Object.String() + ": " + text
	}
	return text
}

// Mentions reports whether the message names an object.
func (f Finding) Mentions(object Object) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" ,;()", r) }
	return slices.Contains(strings.FieldsFunc(f.Message, isSeparator), object.String())
}

// List is a list of findings in the order found.
type List []Finding

// Errorf adds an error at a field, which may be nil.
func (l *List) Errorf(at *field.Path, format string, args ...any) {
	found := Finding{Message: fmt.Sprintf(format, args...)}
	if at != nil {
		found.Field = at.String()
	}
	*l = append(*l, found)
}

// Warnf adds a warning at a field, which may be nil.
func (l *List) Warnf(at *field.Path, format string, args ...any) {
	l.Errorf(at, format, args...)
	(*l)[len(*l)-1].Warning = true
}

// AddFieldErrors adds the results of one of Kubernetes' own validations.
func (l *List) AddFieldErrors(errs field.ErrorList) {
	for _, err := range errs {
		*l = append(*l, Finding{Field: err.Field, Message: err.ErrorBody()})
	}
}

// OneOf adds an error unless value is among the allowed.
func (l *List) OneOf(at *field.Path, value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		l.Errorf(at, "%.64q is not one of %s", value, strings.Join(allowed, ", "))
	}
}

// On returns a copy of the list in which every finding names the object.
func (l List) On(object Object) List {
	result := slices.Clone(l)
	for i := range result {
		result[i].Object = object
	}
	return result
}

// Failed reports whether there is an error.
func (l List) Failed() bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return !f.Warning })
}

// Errors returns the errors alone.
func (l List) Errors() List {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return f.Warning })
}

// Warnings returns the warnings alone.
func (l List) Warnings() List {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return !f.Warning })
}

// String joins the first findings into one line, for a condition or an event.
func (l List) String() string {
	return lists.FirstFew(l, 10, "; ", Finding.String)
}
