package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// gpuTables adds what and where each GPU is, then its state, then its faults and processes.
func (out *textWriter) gpuTables(gpus []result.GPU) {
	var inventory, states [][]string
	for _, gpu := range gpus {
		var memory, nvlinks string
		if gpu.MemoryMiB > 0 {
			memory = fmt.Sprintf("%d MiB", gpu.MemoryMiB)
		}
		if links := gpu.NVLinks; links != nil {
			nvlinks = fmt.Sprintf("%d/%d", links.Active, links.Active+len(links.Inactive))
		}
		inventory = append(inventory,
			[]string{gpuLabel(gpu), gpu.Name, memory, gpu.PCIBusID, gpu.CPUAffinity, gpu.NearestNIC})
		states = append(states, []string{
			gpuLabel(gpu), pcieLink(gpu.PCIe), nvlinks, fabricState(gpu), outOf(gpu.ClockMHz, gpu.MaxClockMHz, " MHz"),
			outOf(gpu.PowerW, gpu.PowerLimitW, " W"), withUnit(gpu.TemperatureC, " °C"),
			withUnit(gpu.UtilizationPercent, "%"),
			either(gpu.ECC, "on", "off"), either(gpu.MIG, "on", "off"),
		})
	}
	out.deviceTable([]string{"GPU", "MODEL", "MEMORY", "PCI ADDRESS", "CPU AFFINITY", "NEAREST NIC"}, inventory)
	out.deviceTable([]string{"GPU", "PCIE", "NVLINKS", "FABRIC", "CLOCK", "POWER", "TEMP", "BUSY", "ECC", "MIG"},
		states)
	for _, gpu := range gpus {
		var processes []string
		for _, process := range gpu.Processes {
			processes = append(processes, strings.TrimSpace(fmt.Sprintf("%d %s", process.PID, process.Name)))
		}
		var linkErrors result.Counters
		if gpu.NVLinks != nil {
			linkErrors = gpu.NVLinks.Errors
		}
		out.factLine("  "+gpuLabel(gpu)+": ",
			string(gpu.Fault),
			labelled("held back by ", strings.Join(gpu.Throttle, " ")),
			labelled("ms throttled ", counterList(gpu.ThrottledMS)),
			counterList(gpu.Errors),
			labelled("NVLink errors ", counterList(linkErrors)),
			labelled("used by ", strings.Join(processes, " and ")),
		)
	}
}

// fabricState joins how far a GPU has got with the switches and the summary of its health: "ready, healthy".
func fabricState(gpu result.GPU) string {
	if gpu.FabricHealth == nil {
		return gpu.Fabric
	}
	return joinNonEmpty(", ", gpu.Fabric, gpu.FabricHealth.Summary)
}

// nicTable adds a row for each port, then their faults and error counters.
func (out *textWriter) nicTable(nics []result.NIC) {
	var rows [][]string
	for _, nic := range nics {
		rate := ""
		if nic.RateGbps > 0 {
			rate = fmt.Sprintf("%g Gb/s", nic.RateGbps)
		}
		rows = append(rows, []string{
			nic.Label(), nic.Fabric, nic.State, rate, nic.Firmware,
			nic.PCIBusID, pcieLink(nic.PCIe), withUnit(nic.NUMANode, ""),
		})
	}
	out.deviceTable([]string{"NIC", "FABRIC", "STATE", "RATE", "FIRMWARE", "PCI ADDRESS", "PCIE", "NUMA"}, rows)
	for _, nic := range nics {
		out.factLine("  "+nic.Label()+": ", string(nic.Fault), counterList(nic.Errors))
	}
}

// deviceTable adds a table whose first column names the device. It leaves out the columns that are empty in every row.
func (out *textWriter) deviceTable(titles []string, rows [][]string) {
	var columns []column
	cells := make([][]string, len(rows))
	for i, title := range titles {
		if slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
			columns = append(columns, column{Title: title})
			for j, row := range rows {
				cells[j] = append(cells[j], cmp.Or(row[i], "-"))
			}
		}
	}
	if len(columns) > 1 {
		out.line("")
		out.grid(grid{columns, cells})
	}
}

// pcieLink formats a link's generation and width. It shows a maximum only where the link is below it: "gen 1/5 x16".
func pcieLink(link result.PCIe) string {
	part := func(label string, now, limit int) string {
		switch {
		case now == 0:
			return ""
		case now < limit:
			return fmt.Sprintf("%s%d/%d", label, now, limit)
		}
		return fmt.Sprintf("%s%d", label, now)
	}
	return strings.TrimSpace(part("gen ", link.Generation, link.MaxGeneration) + part(" x", link.Width, link.MaxWidth))
}

// outOf formats a value with its maximum: "1410/1980 MHz".
func outOf(now *int, limit int, unit string) string {
	if limit > 0 {
		return fmt.Sprintf("%s/%d%s", cmp.Or(withUnit(now, ""), "-"), limit, unit)
	}
	return withUnit(now, unit)
}

func counterList(counters result.Counters) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(counters), textutil.CompareNaturally) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, counters[name]))
	}
	return strings.Join(parts, " ")
}
