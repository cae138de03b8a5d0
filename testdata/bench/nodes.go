package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const fleetNodes, fleetJobs = 4096, 200_000

// nodes times the list of a large cluster's nodes beside the text summary of the same jobs.
func (b *bench) nodes() {
	logs, db := b.fleet(), filepath.Join(b.dir, "nodes.db")
	check(os.RemoveAll(db))
	collecting := &timing{command: []string{b.binary, "collect", "--db", db, logs.path}}
	collecting.run()
	var listed struct{ Nodes []struct{ Host string } }
	check(json.Unmarshal(must(exec.Command(b.binary, "nodes", "--db", db, "--format", "json").Output()), &listed))
	if jobs := count(db).Files; len(listed.Nodes) != fleetNodes || jobs != fleetJobs {
		log.Fatalf("the database has %d nodes and %d jobs", len(listed.Nodes), jobs)
	}

	summary := &timing{command: []string{b.binary, "report", "--db", db}}
	list := &timing{command: []string{b.binary, "nodes", "--db", db}}
	story := &timing{command: []string{b.binary, "nodes", "--db", db, "node0007"}}
	measure(summary, list, story)
	b.ratio("nodes, 4,096 of them in 200,000 jobs", list, "the text summary", summary, 1)
	b.ratio("the story of one of them", story, "the text summary", summary, noTarget)
	b.memory("nodes, 4,096 of them", list, noTarget)

	open := must(sql.Open("sqlite3", db))
	var inView int
	check(open.QueryRow("SELECT count(*) FROM node_health").Scan(&inView))
	check(open.Close())
	if inView != fleetNodes {
		log.Fatalf("the view has %d nodes", inView)
	}
	check(os.Remove(db))
}

// fleet is ten weeks of a cluster's jobs, a thousand to a log. Nine in ten are users' jobs on 1 to 256 nodes, of which
// one in twenty fails. The others are benchmarks on two nodes.
func (in inputs) fleet() folder {
	const jobsPerLog = 1000
	return in.cached("fleet", func(path string) []byte {
		random, start := rand.New(rand.NewPCG(1, 1)), time.Now().AddDate(0, 0, -70)
		var text strings.Builder
		for id := 1; id <= fleetJobs; id++ {
			writeFleetJob(&text, random, id, start.Add(time.Duration(id)*30*time.Second))
			if id%jobsPerLog == 0 {
				name := fmt.Sprintf("slurm-%d.out", id-jobsPerLog+1)
				check(os.WriteFile(filepath.Join(path, name), []byte(text.String()), 0o644))
				text.Reset()
			}
		}
		return must(json.Marshal(folder{Files: fleetJobs}))
	})
}

func writeFleetJob(out *strings.Builder, random *rand.Rand, id int, date time.Time) {
	size, isBenchmark := 1<<min(int(1.5*random.ExpFloat64()), 8), id%10 == 0
	if isBenchmark {
		size = 2
	}
	first, stamp, status := 1+random.IntN(fleetNodes-size+1), date.UTC().Format(time.RFC3339), 0
	fmt.Fprintf(out, "fabricbench: job id=%d cluster=big time=%s\n", id, stamp)
	fmt.Fprintf(out, "fabricbench: nodes list=node[%04d-%04d]\n", first, first+size-1)
	switch kind := random.IntN(60); {
	case isBenchmark:
		writeAllReduce(out, first)
	case kind < 3:
		cause := []string{
			"CUDA error: uncorrectable ECC error encountered", "CUDA out of memory",
			"NCCL WARN NET/IB: Got completion from peer 10.0.0.1<1> with status=12 opcode=129 len=0 vendor err 129",
		}[kind]
		fmt.Fprintf(out, "0: %s\nsrun: error: node%04d: task 0: Exited with exit code 1\n", cause, first)
		status = 1
	}
	fmt.Fprintf(out, "fabricbench: exit status=%d time=%s\n", status, stamp)
}

func writeAllReduce(out *strings.Builder, first int) {
	out.WriteString("# Collective test starting: all_reduce_perf\n# nThread 1 nGpus 1 minBytes 8589934592 " +
		"maxBytes 8589934592 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n" +
		"#\n# Using devices\n")
	for rank := range 16 {
		fmt.Fprintf(out, "#  Rank %2d Group  0 Pid %6d on   node%04d device  %d [0000:1b:00] NVIDIA H100 80GB HBM3\n",
			rank, 1000+rank, first+rank/8, rank%8)
	}
	out.WriteString("#       size         count      type   redop    root     time   algbw   busbw #wrong" +
		"     time   algbw   busbw #wrong\n" +
		"  8589934592    2147483648     float     sum      -1    34268  250.67  470.00      0" +
		"    34268  250.67  470.00      0\n# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 470.00\n")
}
