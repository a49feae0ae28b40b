package actions

// Component is a part of a node that built-in rules act on. Which unit runs a component,
// and where the component keeps its files, is for the agent's host profile to say.
type Component string

// The components.
const (
	Kubelet    Component = "kubelet"
	Containerd Component = "containerd"
	CRIO       Component = "crio"
)

// Components lists every component.
func Components() []Component { return []Component{Containerd, CRIO, Kubelet} }

// Service is the component's name in plans, in onChange rules and in the agent's state.
// The name is the same for every host, whatever the host calls its unit.
func (c Component) Service() string { return string(c) + ".service" }

// ComponentOf returns the component that has a Service name.
func ComponentOf(service string) (component Component, found bool) {
	for _, component := range Components() {
		if component.Service() == service {
			return component, true
		}
	}
	return "", false
}
