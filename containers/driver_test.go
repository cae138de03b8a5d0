package containers

import "testing"

func TestCUDAOf(t *testing.T) {
	for ref, want := range map[string]string{
		"ghcr.io#coreweave/nccl-tests:12.8.1-devel-ubuntu22.04-nccl2.27.6-1-7c12c62": "12.8.1",
		"public.ecr.aws#hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2":                   "12.8.1",
		"registry.example:5000#nccl-tests:2.23.4-ubu22.04-cu12.4":                    "12.4",
		"nvcr.io#nvidia/pytorch:24.11-py3":                                           "",
		"cuda12.8/tests:12.8.1":                                                      "",
	} {
		if got := CUDAOf(ref); got != want {
			t.Errorf("%s: got %q, want %q", ref, got, want)
		}
	}
}
