package sbatch

// TrueFirst is a comparison that sorts true before false, for ordering nodes by preference.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
