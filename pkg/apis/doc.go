// Package apis is the folder of the API types, and of the names of labels, annotations
// and conditions. Clusters store these, so a field or name is only ever added.
// It may import base, and touches nothing.
package apis
