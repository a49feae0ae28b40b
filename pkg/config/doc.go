// Package config is the folder that turns a cluster's objects into one rendered config
// per pool. Start at evaluate, which runs generate and then render.
// It may import input. It is pure: no client, disk, clock or log.
package config
