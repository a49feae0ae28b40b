// Package version says which build of Laminate is running.
package version

// Version is set by the linker in a release build.
var Version = "devel"
