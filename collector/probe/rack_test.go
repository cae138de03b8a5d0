package probe

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"fabricbench/collector/result"
)

func TestFabricHealth(t *testing.T) {
	m := bareMachine(t)
	for mask, want := range map[uint32]result.FabricHealth{
		0xaa:  {},
		0x1aa: {},
		0x80:  {},
		0xa9:  {Problems: []string{"degraded bandwidth"}},
		0x496: {Problems: []string{"unhealthy route", "no partition"}, Recovery: []string{"route recovery"}},
		0xf6a: {Problems: []string{"misconfiguration 15"}, Recovery: []string{"access timeout recovery"}},
	} {
		want.Mask = mask
		m.equal(fmt.Sprintf("%#x", mask), fabricHealth(mask, 0), &want)
	}
	m.equal("nothing said", fabricHealth(0, 0), (*result.FabricHealth)(nil))
	m.equal("summary", fabricHealth(0, 3).Summary, "limited capacity")
}

func TestDomainAndTray(t *testing.T) {
	m := eightGPUs(t)
	m.gpus[0].GetPlatformInfoFunc = answer(nvml.PlatformInfo{HostId: 1}) // as outside a rack
	m.equal("no tray", m.read().Tray, (*result.Tray)(nil))

	m.gpus[0].GetGpuFabricInfoFunc = answer(nvml.GpuFabricInfo{
		State: nvml.GPU_FABRIC_STATE_COMPLETED, ClusterUuid: [16]uint8{0xab, 15: 1}, CliqueId: 7,
	})
	m.gpus[1].GetPlatformInfoFunc = answer(nvml.PlatformInfo{
		ChassisSerialNumber: [16]uint8{'1', '8', '2'}, SlotNumber: 21, TrayIndex: 11,
	})
	got := m.read()
	m.equal("domain", got.NVLinkDomain(), "ab000000-0000-0000-0000-000000000001.7")
	m.equal("tray", got.Tray, &result.Tray{Chassis: "182", Slot: 21, Index: 11})
}

func TestFields(t *testing.T) {
	m := eightGPUs(t)
	wire(m.gpus[0], toSwitch, toSwitch)
	m.gpus[0].GetFieldValuesFunc = func(fields []nvml.FieldValue) nvml.Return {
		for i, field := range fields {
			value, known := map[uint32]uint64{74: 5e9, 75: 3e6, 270: 0, 271: 2e6, 220: 0xfff, 230: 5}[field.FieldId]
			if field.ScopeId == 1 && known {
				value = 0x30b
			}
			fields[i].ValueType = uint32(nvml.VALUE_TYPE_UNSIGNED_LONG_LONG)
			binary.NativeEndian.PutUint64(fields[i].Value[:], value)
			if !known {
				fields[i].NvmlReturn = uint32(nvml.ERROR_NOT_SUPPORTED)
			}
		}
		return nvml.SUCCESS
	}
	got := m.read().GPUs[0]
	m.equal("throttling", got.ThrottledMS, result.Counters{"sw_power_cap": 5000, "sw_thermal": 3, "hw_power_brake": 2})
	m.equal("bit errors", got.NVLinks.BitErrorRates, map[int]float64{1: 3e-11})
	m.equal("recovery", got.RecoveryAction, result.RecoverIMEX)
}

func TestSlurmBlock(t *testing.T) {
	for _, test := range [][3]string{
		{"rack.1.n1", "block.node", "rack.1"}, {"b1.n2", "block.node", ""}, {"leaf.n1", "switch.node", ""},
	} {
		t.Setenv("SLURM_TOPOLOGY_ADDR", test[0])
		t.Setenv("SLURM_TOPOLOGY_ADDR_PATTERN", test[1])
		if got := slurmBlock("n1"); got != test[2] {
			t.Errorf("%q gives %q", test, got)
		}
	}
}

func TestIMEX(t *testing.T) {
	const table = `I - Invalid - no status
12/30/2026 10:00:00.000
Nodes:
Node #0   - 192.0.2.1      - READY                - Version: 580.1
Node #1   * 192.0.2.2 *    - READY                - Version: 580.1
Node #2   - tray-3         - UNAVAILABLE          - Version:

 Nodes From\To  0   1   2
       0        C  !V!  N
       1       !V!  C   D
       2        I   I   I
Domain State: DEGRADED`
	configured := result.IMEX{Members: []string{"node01.example", "node02"}, Self: "node01.example", Channels: 1}
	inState := func(state string) result.IMEX {
		imex := configured
		imex.State = state
		return imex
	}
	for name, test := range map[string]struct {
		script, daemon string
		want           result.IMEX
	}{
		"answers": {"[ $1 = -q ] && echo READY || cat <<'END'\n" + table + "\nEND", "nvidia-imex", result.IMEX{
			State: "READY", Domain: "DEGRADED", Channels: 1,
			Members: []string{"192.0.2.1", "192.0.2.2", "tray-3"}, Self: "192.0.2.2",
			NotConnected: map[string]string{"192.0.2.1": "version mismatch", "tray-3": "disconnected"},
		}},
		"refuses": {"echo Permission denied; exit 255", "nvidia-imex", configured},
		"stopped": {"exit 255", "bash", inState(result.IMEXNotRunning)},
		"hangs":   {"exec sleep 600", "nvidia-imex", inState(string(result.Unresponsive))},
	} {
		t.Run(name, func(t *testing.T) {
			m := bareMachine(t)
			m.write(".", imexConfig, "# rack 1\nnode01.example\n\nnode02 # last", "proc/2/comm", "kthreadd",
				"proc/9/comm", test.daemon, "dev/nvidia-caps-imex-channels/channel0", "",
				"bin/"+imexControl, "#!/bin/sh\n"+test.script)
			m.must(os.Chmod(filepath.Join(m.root, "bin", imexControl), 0o755))
			t.Setenv("PATH", m.root+"/bin:"+os.Getenv("PATH"))
			if name == "hangs" {
				m.limit = 3 * time.Second
			}
			m.equal("IMEX", m.read().IMEX, &test.want)
		})
	}
}
