// Package input is the folder that reads what users wrote: YAML into values, values
// against Go types, and each problem into a finding with its object and field.
// It may import apis. It is given bytes, and opens no file.
package input
