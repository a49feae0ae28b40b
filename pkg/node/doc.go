// Package node is the folder of what the controller and an agent must agree on: the
// actions that a change costs a node, and the values of the Node's annotations.
// It may import config. It is pure: no client, disk, clock or log.
package node
