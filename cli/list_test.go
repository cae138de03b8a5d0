package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestEveryTopicIsListedAsJSON(t *testing.T) {
	t.Chdir(t.TempDir())
	const config = "thresholds: [{benchmark: all_reduce, nodes: 2, size: 8G, busbw_GBps: 450}]\n" +
		"suites: {nightly: {run: [nccl-tests]}}\n"
	if err := os.WriteFile("fabricbench.yaml", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	wanted := map[string]string{
		"workloads": `{"name":"iters","type":"int","default":"`,
		"profiles":  `{"key":"fabric","value":"efa"}`,
		"pins":      `{"name":"nccl-tests-infiniband","workload":"nccl-tests","image":"nccl-tests:`,
		"suites":    `{"name":"nightly","summary":"","settings":[{"key":"run","value":"nccl-tests"}]}`,
		"baselines": `"applies_to":{"benchmarks":["all_reduce"],"nodes":2},` +
			`"figures":[{"metric":"busbw_GBps","size_bytes":8589934592,"value":450,"unit":"GB/s"}]`,
		"causes": `{"code":"segfault","severity":"error","advice":"`,
	}
	for _, topic := range listTopics {
		var stdout, stderr, compact bytes.Buffer
		if status := Main("", []string{"list", topic, "--format", "json"}, nil, &stdout, &stderr); status != 0 {
			t.Fatalf("list %s exits %d: %s", topic, status, &stderr)
		}
		if err := json.Compact(&compact, stdout.Bytes()); err != nil {
			t.Fatalf("list %s: %v", topic, err)
		}
		for _, want := range []string{`"schema":1`, `"` + topic + `":[{`, wanted[topic]} {
			if want == "" || !strings.Contains(compact.String(), want) {
				t.Errorf("list %s lacks %q in %.500s", topic, want, &compact)
			}
		}
		if strings.Contains(compact.String(), ":null") {
			t.Errorf("list %s has a null", topic)
		}
	}
}
