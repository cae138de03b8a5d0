package analyze

import "fabricbench/collector/internal/inspect"

// Sharing returns those of the affected hosts whose fault is not theirs alone, since most of the job or of their leaf
// has it, or their neighbours do. hosts are all of the job's, in order.
func Sharing(affected, hosts []string, leaves map[string]string) map[string]bool {
	return inspect.Sharing(affected, hosts, leaves)
}

// IsAbnormalThrottling reports whether a reason for a GPU's low clock is a fault, and not its power cap or a setting.
func IsAbnormalThrottling(reason string) bool { return inspect.IsAbnormalThrottling(reason) }
