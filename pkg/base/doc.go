// Package base is the folder of what every other may use: the version of the build,
// and a few functions on lists. It knows nothing of Laminate's objects, and touches nothing.
package base
