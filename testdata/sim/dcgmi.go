package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
)

type object = map[string]any

// The statuses with which dcgmi exits: DCGM's negative codes, modulo 256.
const (
	testFailed     = 226
	isolateGPU     = 205
	noHostEngine   = 235
	alreadyRunning = 217
)

// dcgmi plays `dcgmi diag -r LEVEL -j` of DCGM 4, or of DCGM 3 if SIM_DCGM=3.
func dcgmi(here step) {
	markSimulated("dcgmi")
	root, isOld := "DCGM Diagnostic", os.Getenv("SIM_DCGM") == "3"
	if isOld {
		root = "DCGM GPU Diagnostic"
	}
	if slices.Contains(expand(os.Getenv("SIM_NO_DCGM")), here.host) {
		fmt.Println("Error: unable to establish a connection to the specified host: localhost")
		fmt.Println("Error: Unable to connect to host engine. Host engine connection invalid/disconnected.")
		os.Exit(noHostEngine)
	}
	if faultyGPU("SIM_HANG", here.host) >= 0 {
		printJSON(object{root: object{"runtime_error": "A diag instance is already running."}})
		os.Exit(alreadyRunning)
	}
	level, _ := strconv.Atoi(valueAfter("-r"))
	var categories []object
	status := 0
	for _, test := range []struct {
		level          int
		category, name string
	}{
		{1, "Deployment", "software"}, {2, "Hardware", "memory"}, {3, "Hardware", "diagnostic"},
		{2, "Integration", "pcie"}, {3, "Stress", "targeted_power"}, {4, "Stress", "memtest"},
	} {
		if test.level > level {
			continue
		}
		var results []object
		for gpu := range gpuCount() {
			result, exit := diagnose(test.name, here.host, gpu)
			if status = max(status, exit); isOld {
				result["gpu_id"] = strconv.Itoa(gpu)
			} else {
				result["entity_group"], result["entity_id"] = "GPU", gpu
			}
			results = append(results, result)
		}
		tests := []object{{"name": test.name, "results": results}}
		categories = append(categories, object{"category": test.category, "tests": tests})
	}
	document := object{root: object{"test_categories": categories}, "metadata": object{"version": "4.4.2"}}
	if isOld {
		document = object{root: document[root], "version": "3.3.9"}
	}
	printJSON(document)
	os.Exit(status)
}

// diagnose returns one GPU's result in a test, and the exit status that it leads to.
func diagnose(test, host string, gpu int) (result object, exit int) {
	failure := func(id int, message string) object {
		return object{"status": "Fail", "warnings": []object{{"error_id": id, "warning": fmt.Sprintf(message, gpu)}}}
	}
	switch {
	case test == "memory" && gpu == faultyGPU("SIM_WRONG", host):
		return failure(58, "A memory mismatch was detected on GPU %d."), isolateGPU
	case test == "pcie" && gpu == faultyGPU("SIM_CRASH", host):
		return failure(46, "GPU %d is running at PCI link width 8X, below the minimum of 16X."), testFailed
	case test == "pcie" && slices.Contains(expand(os.Getenv("SIM_SKIP")), host):
		return object{"status": "Skip"}, 0
	case test == "diagnostic":
		gflops := 48_000 * jitter(host, gpu)
		if gpu == faultyGPU("SIM_SLOW", host) {
			gflops /= 2
		}
		info := fmt.Sprintf("GPU %d calculated at approximately %.2f gigaflops during this test", gpu, gflops)
		return object{"status": "Pass", "info": []string{info}}, 0
	}
	return object{"status": "Pass"}, 0
}

func printJSON(document object) {
	text, err := json.MarshalIndent(document, "", "\t")
	check(err)
	fmt.Println(string(text))
}
