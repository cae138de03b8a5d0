package kubernetes

import (
	"slices"
	"time"
)

// This file has the parts of Kubernetes' objects that we read, under their names in the API.

type metadata struct {
	Name, Namespace, UID string
	Labels, Annotations  map[string]string
	DeletionTimestamp    string
	ManagedFields        []struct {
		Manager  string
		FieldsV1 struct {
			Spec map[string]any `json:"f:spec"`
		}
	}
}

type condition struct{ Type, Status, Reason, Message string }

// findCondition returns the condition of a type, or an empty one.
func findCondition(conditions []condition, kind string) condition {
	if at := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == kind }); at >= 0 {
		return conditions[at]
	}
	return condition{}
}

type node struct {
	Metadata metadata
	Spec     struct {
		Unschedulable bool
		Taints        []taint
	}
	Status struct {
		Allocatable map[string]string
		Conditions  []condition
	}
}

func (n *node) isReady() bool { return findCondition(n.Status.Conditions, "Ready").Status == "True" }

type taint struct{ Key, Value, Effect string }

type toleration struct{ Key, Effect string }

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName   string
		Containers []struct {
			Resources struct{ Limits map[string]string }
		}
	}
	Status struct {
		Phase, Reason, Message string
		Conditions             []condition
		ContainerStatuses      []struct {
			State struct{ Waiting, Terminated *containerState }
		}
	}
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

func (p *pod) isRunning() bool {
	isReady := findCondition(p.Status.Conditions, "Ready").Status == "True"
	return p.Status.Phase == "Running" && isReady && p.Metadata.DeletionTimestamp == ""
}

func (p *pod) hasEnded() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// hasStarted reports whether the pod's program has run, even if it has ended since.
func (p *pod) hasStarted() bool {
	for _, container := range p.Status.ContainerStatuses {
		if end := container.State.Terminated; end != nil {
			return end.Reason != "StartError"
		}
	}
	return p.Status.Phase == "Running"
}

type event struct {
	Type, Reason, Message string
	LastTimestamp         time.Time
	InvolvedObject        struct{ Kind, Name string }
}
