package sbatch

import (
	"context"
	"time"
)

// Pause waits for some time or until ctx ends, and reports whether ctx has lasted.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}
