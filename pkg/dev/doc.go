// Package dev is the folder of the project's own tools, which no release contains: the
// local cluster for tests and the demo, and the build of a release.
// It may import config, start processes and write files.
package dev
