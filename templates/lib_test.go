package templates

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/marker"
)

// twoNodes stands in for a target. Its each_node runs what `call` prints in a new shell, as on the nodes n1 and n2,
// so a function or a variable that was not sent to the nodes is missing there.
const twoNodes = `
on_node() { SLURMD_NODENAME=$1 /bin/bash -c "$(call "${@:2}")"; }
each_node() { on_node n1 "$@"; on_node n2 "$@"; }
`

// bashRun is a script that tests some files of targets/lib, without any template.
type bashRun struct {
	dir       string // the working folder, whose "bin" is first on PATH; empty is a new one
	inputs    string // bash that runs before the libraries are sourced
	libraries string // their names, apart from log and call, which are always there
	script    string
}

// run returns what the script prints on both streams, with "DIR" for its folder, and its exit status.
func (r bashRun) run(t *testing.T) (output string, status int) {
	t.Helper()
	if r.dir == "" {
		r.dir = t.TempDir()
	}
	lines := []string{twoNodes, r.inputs}
	for name := range strings.FieldsSeq("log call " + r.libraries) {
		text, err := builtIn.ReadFile("targets/lib/" + name + ".sh")
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), name+".sh")
		writeProgram(t, path, string(text))
		lines = append(lines, "source '"+path+"'")
	}
	bash := exec.Command("bash", "-c", strings.Join(append(lines, r.script), "\n"))
	bash.Dir = r.dir
	bash.Env = []string{"PATH=" + r.dir + "/bin:" + os.Getenv("PATH"), "PWD=" + r.dir}
	printed, err := bash.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(printed), r.dir, "DIR"), bash.ProcessState.ExitCode()
}

var markerTime = regexp.MustCompile(` time=\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// expect fails the test unless the script prints exactly these lines. The times in marker lines are left out.
func (r bashRun) expect(t *testing.T, lines ...string) {
	t.Helper()
	output, _ := r.run(t)
	got := strings.Split(strings.TrimSuffix(markerTime.ReplaceAllString(output, ""), "\n"), "\n")
	if diff := cmp.Diff(lines, got); diff != "" {
		t.Errorf("%s\n(-want +got):\n%s", r.script, diff)
	}
}

func TestLibMarkersAreOfKnownKinds(t *testing.T) {
	want := []marker.Kind{
		marker.Cores, marker.Errors, marker.Exit, marker.Inside, marker.Job, marker.Nodes,
		marker.Probes, marker.Stack, marker.Started, marker.Stderr, marker.Step, marker.Task,
	}
	// "error:" and "warning:" are messages, and do not match.
	prints := regexp.MustCompile(`(?:\bmark|["']fabricbench:) ([a-z]+) `)
	kinds := map[marker.Kind]bool{}
	for _, files := range []fs.FS{builtIn, os.DirFS("../containers/scripts")} {
		err := fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
			if ending := filepath.Ext(path); err != nil || ending != ".sh" && ending != ".tmpl" {
				return err
			}
			text, err := fs.ReadFile(files, path)
			for _, match := range prints.FindAllStringSubmatch(string(text), -1) {
				kinds[marker.Kind(match[1])] = true
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(kinds))); diff != "" {
		t.Errorf("the kinds that the shell prints (-want +got):\n%s", diff)
	}
}

func TestLibQuotedValuesAreReadBack(t *testing.T) {
	for _, value := range []string{"", "two words", `"`, `back\slash\`, "new\nline", "$(x) *", "é"} {
		dir := folderOf(t, map[string]string{"value": value})
		line, _ := bashRun{dir: dir, script: `mark probes "dir=$(quoted "$(<value)")"`}.run(t)
		if read, ok := marker.Parse(line); !ok || read.Kind != marker.Probes || read.Values["dir"] != value {
			t.Errorf("%q came back as %+v from %s", value, read, line)
		}
	}
}

func TestLibFinishEndsTheJob(t *testing.T) {
	r := bashRun{script: `finish 3 'it broke'; echo too late`}
	r.expect(t, "fabricbench: error: it broke", "fabricbench: exit status=3")
	if _, status := r.run(t); status != 3 {
		t.Errorf("exit status %d", status)
	}
}

func TestLibCallSendsOnlyWhatIsNamed(t *testing.T) {
	bashRun{script: `
		sent=(a 'b c') kept=secret
		helper() { printf '<%s>' "$@"; }
		work() { helper "$node" "${sent[@]}" "${kept-none}" "$@"; echo; }
		send_to_nodes -p sent
		send_to_nodes -f helper
		on_node n1 work '$(x)' ''`,
	}.expect(t, "<n1><a><b c><none><$(x)><>")
}

func TestLibStepsKeepTheFirstFailure(t *testing.T) {
	bashRun{libraries: "steps", script: `
		launch() { return "$2"; }
		after() { echo "after $status"; }
		after_step=after
		step /bin/a 0; step b 7; step c 9`,
	}.expect(t,
		"fabricbench: step program=a", "after 0",
		"fabricbench: step program=b", "after 7",
		"fabricbench: step program=c", "after 7")
}

func TestLibAMissingHostFileEndsTheJob(t *testing.T) {
	bashRun{
		dir:       folderOf(t, map[string]string{"there": "", "bin/uname": "#!/bin/sh\necho $SLURMD_NODENAME\n"}),
		libraries: "host_files",
		script:    `require_files there; echo goes on; require_files there gone; echo too late`,
	}.expect(t, "goes on",
		"fabricbench: error: n1 has no gone; n2 has no gone, so the results would mislead; "+
			"install it there, or choose a --profile that does not name it",
		"fabricbench: exit status=1")
}

func TestLibProbeJoinsLongLinesAndNamesSilentNodes(t *testing.T) {
	json := `{"a": "` + strings.Repeat("ä ", 1000) + `"}`
	dir := folderOf(t, map[string]string{
		"bin/prober": "#!/bin/sh\n[ $SLURMD_NODENAME = n1 ] && echo '" + json + "'\n",
	})
	const warning, found = "fabricbench: warning: no probe of n2", `fabricbench: probes dir="DIR/job.nodes"`
	bashRun{dir: dir, inputs: "probe_program=prober files=$PWD/job", libraries: "probe", script: "probe; probe"}.
		expect(t, warning, found, warning, found)
	if got, err := os.ReadFile(dir + "/job.nodes/n1.json"); err != nil || string(got) != json+"\n"+json+"\n" {
		t.Errorf("got %v and:\n%s", err, got)
	}
}

func TestLibSaveProbesIgnoresOtherLines(t *testing.T) {
	bashRun{
		libraries: "probe",
		script: `
			printf '%s\n' n1 'srun: error: x' 'n1 {"a":' ../up 'stray text' 'n1  1}' | save_probes .
			ls; cat *`,
	}.expect(t, "", "n1.json", `{"a": 1}`)
}

func TestLibInterfaces(t *testing.T) {
	const show = `show() { "set_$1_interface"; echo "$OMPI_MCA_btl_tcp_if_include/$GLOO_SOCKET_IFNAME"; }`
	bashRun{
		dir:       folderOf(t, map[string]string{"route": routes, "bin/getent": "#!/bin/sh\necho $ADDRESS\n"}),
		inputs:    show,
		libraries: "interface interface_mpi interface_gloo",
		script: `
			route_table=route; send_to_nodes -p route_table
			on_node n1 show mpi
			NCCL_SOCKET_IFNAME==ib0 on_node n1 show mpi
			ADDRESS=127.0.1.1 on_node n1 show gloo
			ADDRESS=10.0.0.7 on_node n1 show gloo`,
	}.expect(t, "eno1/", "ib0/", "/eno1", "/")
}

func TestLibMPIBuild(t *testing.T) {
	bashRun{
		dir:       folderOf(t, map[string]string{"bin/both": "", "bin/both_mpi": "", "bin/plain": ""}),
		libraries: "mpi_build",
		script:    `for name in both plain absent; do mpi_build "$name"; echo; done`,
	}.expect(t, "DIR/bin/both_mpi", "plain", "absent")
}

func TestLibRailLeavesOneGPUAndOneNIC(t *testing.T) {
	bashRun{libraries: "rail", script: `
		show() { use_rail; echo "$CUDA_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES/$NCCL_IB_HCA"; }
		FABRICBENCH_RAIL='n1=3=mlx5_1:1 n2=GPU-1f=' each_node show`,
	}.expect(t, "3 3//=mlx5_1:1", "0 0/GPU-1f/")
}

func TestLibTrialReportsWhatATaskFinds(t *testing.T) {
	const inside = "fabricbench: inside node=n1 "
	const ldd = "#!/bin/sh\necho 'libc.so => /lib/libc.so'; echo 'libmpi.so => not found'"
	bashRun{
		dir: folderOf(t, map[string]string{
			"bin/bench_mpi":                    "",
			"bin/ldd":                          ldd,
			"n1/dev/nvidia0":                   "",
			"n1/dev/nvidia1":                   "",
			"n1/dev/nvidiactl":                 "",
			"n1/dev/infiniband/uverbs0":        "",
			"n1/sys/class/infiniband/mlx5_0/x": "",
			"n1/usr/lib64/libcuda.so.1":        "",
		}),
		libraries: "trial",
		script: `
			FABRICBENCH_PROBE_ROOT=%h on_node n1 report_environment bench 'not here'; echo "status $?"
			WORLD_SIZE=1 on_node n1 connect_ranks; echo "status $?"`,
	}.expect(t,
		inside+`library="libmpi.so"`, inside+`program="not here"`, inside+`nvidia="2"`,
		inside+`driver="n1/usr/lib64/libcuda.so.1"`, inside+`rdma="1"`, inside+`finished="yes"`,
		"status 127", "status 0")
}

func TestLibNCCLFilesAreMountedOnce(t *testing.T) {
	bashRun{
		dir:       folderOf(t, map[string]string{"etc/nccl.conf": "NCCL_TOPO_FILE=/etc/t.xml\n", "etc/t.xml": ""}),
		inputs:    "FABRICBENCH_PROBE_ROOT=.",
		libraries: "nccl_files",
		script:    "host_files=(); nccl_files; echo then; host_files=(/a /etc/t.xml); nccl_files",
	}.expect(t, "./etc/nccl.conf:/etc/nccl.conf", "./etc/t.xml:/etc/t.xml", "then", "./etc/nccl.conf:/etc/nccl.conf")
}

func TestLibHostfile(t *testing.T) {
	bashRun{
		dir:       folderOf(t, map[string]string{"hosts": "# nodes\r\na slots=8\r\n\r\n  me@b # second\n"}),
		libraries: "hostfile",
		script:    `read_hosts hosts 2; echo "${hosts[*]}"; read_hosts hosts 3`,
	}.expect(t, "a me@b",
		"fabricbench: error: the job was rendered with --nodes 3, and hosts lists 2", "fabricbench: exit status=2")
}

func TestLibThisHostGoesFirst(t *testing.T) {
	bashRun{libraries: "first_host", script: `
		hostname() { echo 192.0.2.2; }
		getent() { echo "${2/localhost/127.0.0.1}"; }
		uname() { echo mine; }
		order() { hosts=("$@"); put_this_host_first; echo "${hosts[*]}"; }
		order 192.0.2.1 me@192.0.2.2 192.0.2.3
		order 192.0.2.1 localhost
		order localhost`,
	}.expect(t, "me@192.0.2.2 192.0.2.1 192.0.2.3", "mine 192.0.2.1", "localhost")
}

func TestLibAwaitSSHGivesUpWithTheReason(t *testing.T) {
	bashRun{inputs: "WAIT_SECONDS=0 ssh_options=(-p 2222)", libraries: "ssh", script: `
		ssh() { [[ $* == *'-p 2222 up true' ]] || { echo refused >&2; false; }; }
		await_ssh up; echo reached; await_ssh down`,
	}.expect(t, "reached", "fabricbench: error: cannot reach down: refused", "fabricbench: exit status=1")
}

// echoingSrun prints the options that say where a step runs, and runs its command as the node n1.
const echoingSrun = `#!/bin/bash
for word; do [[ $word =~ ^--(jobid|nodelist|nodes)= ]] && echo "$word"; done
while [[ $1 == --* ]]; do shift; done
SLURMD_NODENAME=n1 exec "$@"
`

func TestLibSlurmStepsGoWhereTheyAreTold(t *testing.T) {
	bashRun{
		dir:       folderOf(t, map[string]string{"bin/srun": echoingSrun}),
		inputs:    "SLURM_JOB_NUM_NODES=4 placement=(--jobid=7) options=() inside=(env IMAGE=yes)",
		libraries: "slurm_nodes slurm_cores",
		script:    `show() { echo "$node $IMAGE/$1"; }; each_node show a; in_image n1,n3 show b`,
	}.expect(t, "--jobid=7", "--nodes=4", "n1 /a", "--nodelist=n1,n3", "--nodes=2", "n1 yes/b")
}

func TestLibSlurmEndsAFailedStepOnlyAfterTheCores(t *testing.T) {
	const srun = "#!/bin/bash\necho 'srun: error: n1: task 0: Segmentation fault' >&2\nexec sleep 60\n"
	bashRun{
		dir:       folderOf(t, map[string]string{"bin/srun": srun}),
		libraries: "slurm_cores",
		script:    `task() { :; }; await_cores() { echo "waited on $node" >&2; }; launch x; echo "status $?"`,
	}.expect(t, "srun: error: n1: task 0: Segmentation fault", "waited on n1", "waited on n2", "status 143")
}

func TestAFailedTaskFailsTheStepThoughMPIRunExitsWith0(t *testing.T) {
	bashRun{libraries: "independent", script: `
		tasks() { for status in "${@:2}"; do mark task "host=n$status status=$status"; done; return "$1"; }
		with_task_status tasks 0 0; echo "= $?"
		with_task_status tasks 0 226 0 1; echo "= $?"
		with_task_status tasks 7 1 >/dev/null; echo "= $?"`,
	}.expect(t, "fabricbench: task host=n0 status=0", "= 0", "fabricbench: task host=n226 status=226",
		"fabricbench: task host=n0 status=0", "fabricbench: task host=n1 status=1", "= 226", "= 7")
}
