// Package report is the folder of the command line's answers, as values: status, plan,
// diff and explain. It asks the same functions as the controller and the agent do.
// It may import rollout. It is pure: no client, disk, clock or terminal.
package report
