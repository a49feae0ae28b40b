// Package formats understands the host's own files, and edits them in ways that can
// be taken back. It is pure, and knows no host's paths. Its errors never quote a file.
package formats
