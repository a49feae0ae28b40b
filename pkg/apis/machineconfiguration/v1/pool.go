package v1

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MachineConfigPool is a set of nodes that share one rendered config.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mcp
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Config,type=string,JSONPath=`.status.configuration.name`
// +kubebuilder:printcolumn:name=Updated,type=string,JSONPath=`.status.conditions[?(@.type=="Updated")].status`
// +kubebuilder:printcolumn:name=Updating,type=string,JSONPath=`.status.conditions[?(@.type=="Updating")].status`
// +kubebuilder:printcolumn:name=Degraded,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name=MachineCount,type=number,JSONPath=`.status.machineCount`
// +kubebuilder:printcolumn:name=ReadyMachineCount,type=number,JSONPath=`.status.readyMachineCount`
// +kubebuilder:printcolumn:name=UpdatedMachineCount,type=number,JSONPath=`.status.updatedMachineCount`
// +kubebuilder:printcolumn:name=DegradedMachineCount,type=number,JSONPath=`.status.degradedMachineCount`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule=`size(self.metadata.name) <= 63`,message="a pool's name is used as a label value, so it may have at most 63 characters"
type MachineConfigPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MachineConfigPoolSpec   `json:"spec"`
	Status MachineConfigPoolStatus `json:"status,omitzero"`
}

// ContainerRuntime names a container runtime.
//
// +kubebuilder:validation:Enum=crio;containerd
type ContainerRuntime string

// The container runtimes.
const (
	RuntimeCRIO       ContainerRuntime = "crio"
	RuntimeContainerd ContainerRuntime = "containerd"
)

// MachineConfigPoolSpec says which nodes and layers a pool has, and how it updates.
type MachineConfigPoolSpec struct {
	// machineConfigSelector picks the pool's layers. Those generated for the pool
	// are always included. An empty selector picks nothing.
	MachineConfigSelector *metav1.LabelSelector `json:"machineConfigSelector,omitempty"`

	// nodeSelector picks the pool's nodes. An empty selector picks nothing.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// paused holds node updates. Rendering goes on.
	Paused bool `json:"paused,omitempty"`

	// maxUnavailable is how many nodes may be out at once: a number, or a percentage
	// that rounds down. Zero and the default are 1; a negative number stops updates.
	// +kubebuilder:validation:XValidation:rule=`type(self) == int ? (self >= -2147483648 && self <= 2147483647) : self.matches('^(100|[0-9]{1,2})%$')`,message="must be a number of nodes, or a percentage such as 10%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// containerRuntime is the runtime of the pool's nodes. The default is crio.
	ContainerRuntime ContainerRuntime `json:"containerRuntime,omitempty"`

	// rollout tunes how a new config reaches the nodes.
	Rollout Rollout `json:"rollout,omitzero"`

	// configuration is the pool's target. It is output: the controller corrects any
	// value that it did not write.
	Configuration Configuration `json:"configuration,omitzero"`

	// pinnedImageSets is accepted from OpenShift manifests and has no effect.
	// +listType=atomic
	PinnedImageSets []NameReference `json:"pinnedImageSets,omitempty"`

	// osImageStream is accepted from OpenShift manifests and has no effect.
	OSImageStream *NameReference `json:"osImageStream,omitempty"`
}

// NameReference names another object.
type NameReference struct {
	// name is the object's name.
	Name string `json:"name"`
}

// DriftPolicy says what happens when a managed file is changed by hand.
//
// +kubebuilder:validation:Enum=Report;Repair
type DriftPolicy string

// The drift policies.
const (
	DriftReport DriftPolicy = "Report"
	DriftRepair DriftPolicy = "Repair"
)

// Rollout tunes how a new config reaches the nodes. Durations are written like 90s or 1h30m.
type Rollout struct {
	// settleTime is how long the target must be still before a rollout starts. The
	// default is 2s, or 30s if the change needs a drain or a reboot.
	// +kubebuilder:validation:Pattern=`^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h))*)$`
	SettleTime string `json:"settleTime,omitempty"`

	// drainTimeout is how long a drain may take before the node counts as failed.
	// The default is 1h.
	// +kubebuilder:validation:Pattern=`^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h))*)$`
	DrainTimeout string `json:"drainTimeout,omitempty"`

	// windows, if there are any, are the only times at which a drain or reboot starts.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Windows []Window `json:"windows,omitempty"`

	// pinnedConfig names an earlier rendered config of this pool to use as its target.
	// +kubebuilder:validation:Pattern=`^(rendered-.+-[0-9a-f]{32})?$`
	PinnedConfig string `json:"pinnedConfig,omitempty"`

	// driftPolicy is Report, the default, or Repair.
	DriftPolicy DriftPolicy `json:"driftPolicy,omitempty"`

	// historyLimit is how many unused rendered configs that once reached a node are
	// kept. The default is 10.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	HistoryLimit *int32 `json:"historyLimit,omitempty"`
}

// Window is a recurring maintenance window.
type Window struct {
	// cron says when the window opens, in five fields, such as "0 2 * * 6".
	Cron string `json:"cron"`

	// duration is how long the window stays open.
	// +kubebuilder:validation:Pattern=`^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h))*)$`
	Duration string `json:"duration"`

	// timeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
}

// Configuration names a rendered config and its layers.
type Configuration struct {
	corev1.ObjectReference `json:",inline"`

	// source lists the layers in merge order.
	// +listType=atomic
	Source []corev1.ObjectReference `json:"source,omitempty"`
}

// MayHaveLayer reports whether the config may have been rendered from a layer that
// matches. A pin, or a target of very many layers, lists none, and so may have any.
func (c Configuration) MayHaveLayer(matches func(name string) bool) bool {
	if len(c.Source) == 0 {
		return c.Name != ""
	}
	return slices.ContainsFunc(c.Source, func(layer corev1.ObjectReference) bool { return matches(layer.Name) })
}

// MachineConfigPoolStatus is the progress of a pool.
type MachineConfigPoolStatus struct {
	// observedGeneration is the generation that this status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// configuration is the last target that every node reached.
	Configuration Configuration `json:"configuration,omitzero"`

	// targetConfig is the last target that the controller set. Unlike
	// spec.configuration, applying a manifest cannot change it.
	TargetConfig string `json:"targetConfig,omitempty"`

	// progress is the controller's record of the rollout.
	Progress Progress `json:"progress,omitzero"`

	// machineCount is the number of nodes in the pool.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MachineCount int32 `json:"machineCount"`

	// updatedMachineCount is the number of nodes that run the target.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	UpdatedMachineCount int32 `json:"updatedMachineCount"`

	// readyMachineCount is the number of updated nodes that are ready.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	ReadyMachineCount int32 `json:"readyMachineCount"`

	// unavailableMachineCount is the number of nodes that count against maxUnavailable.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	UnavailableMachineCount int32 `json:"unavailableMachineCount"`

	// degradedMachineCount is the number of nodes that failed to update.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	DegradedMachineCount int32 `json:"degradedMachineCount"`

	// conditions are Updated, Updating, Degraded, NodeDegraded and RenderDegraded.
	Conditions Conditions `json:"conditions,omitempty"`

	// certExpirys is accepted in objects exported from OpenShift, and never set.
	CertExpirys []runtime.RawExtension `json:"certExpirys,omitempty"`

	// poolSynchronizersStatus is accepted in objects exported from OpenShift, and never set.
	PoolSynchronizersStatus []runtime.RawExtension `json:"poolSynchronizersStatus,omitempty"`

	// osImageStream is accepted in objects exported from OpenShift, and never set.
	OSImageStream *NameReference `json:"osImageStream,omitempty"`
}

// Runtime returns the pool's container runtime.
func (p *MachineConfigPool) Runtime() ContainerRuntime {
	return cmp.Or(p.Spec.ContainerRuntime, RuntimeCRIO)
}

// Pin returns the rendered config that the pool is pinned to, if any.
func (p *MachineConfigPool) Pin() string {
	return cmp.Or(p.Annotations[PinAnnotation], p.Spec.Rollout.PinnedConfig)
}

// MachineConfigPoolList is a list of MachineConfigPools.
//
// +kubebuilder:object:root=true
type MachineConfigPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MachineConfigPool `json:"items"`
}
