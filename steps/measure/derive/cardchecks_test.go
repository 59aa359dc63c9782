package derive

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
	"github.com/study-tool/study/steps/telemetry"
)

// cardWith returns a card that gave n readings, a second apart.
func cardWith(device string, n int, reading func(i int) telemetry.GPUReading) cards {
	c := &card{throttled: map[string]int{}}
	for i := range n {
		c.add(new(reading(i)), i > 0)
	}
	return cards{device: c}
}

func TestGPUMustBeUsed(t *testing.T) {
	const nvidia, amd = "nvidia.com/gpu=0", "amd.com/gpu=0"
	var unread *float64
	for name, c := range map[string]struct {
		device                  string
		idle, ready, most, busy *float64
		readings, others        int
		loaded                  float64
		want                    result.Code
	}{
		"a model on the card":        {nvidia, new(0.0), new(9000.0), new(9100.0), new(80.0), 10, 0, 1, result.GPUUsed},
		"a tiny model":               {nvidia, new(0.0), new(600.0), new(600.0), new(1.0), 10, 0, 1, result.GPUUsed},
		"loaded on first use":        {nvidia, new(0.0), new(0.0), new(700.0), new(30.0), 10, 0, 1, result.GPUUsed},
		"over before any sample":     {nvidia, new(0.0), new(700.0), unread, unread, 0, 0, 1, result.GPUUsed},
		"untouched":                  {nvidia, new(4.0), new(4.0), new(4.0), new(0.0), 10, 0, 1, result.GPUUnused},
		"4 MiB, as with no device":   {nvidia, new(0.0), new(4.0), new(4.0), new(0.0), 1, 0, 1, result.GPUUnused},
		"another program's memory":   {nvidia, new(5000.0), new(5000.0), new(5004.0), new(90.0), 10, 1, 1, result.GPUUnused},
		"only asked about itself":    {nvidia, new(0.0), new(527.0), new(527.0), new(0.0), 3, 0, 1, result.GPUIdle},
		"holds memory, does no work": {nvidia, new(0.0), new(70000.0), new(70000.0), new(0.0), 10, 0, 1, result.GPUIdle},
		"no work at a low rate":      {nvidia, new(0.0), new(70000.0), new(70000.0), new(0.0), 60, 0, 0.1, result.GPUIdle},
		"too few requests to see":    {nvidia, new(0.0), new(70000.0), new(70000.0), new(0.0), 10, 0, 0.1, result.GPUBrief},
		"idle for under a second":    {nvidia, new(0.0), new(527.0), new(527.0), new(0.0), 1, 0, 1, result.GPUBrief},
		"busy beside another":        {nvidia, new(0.0), new(9000.0), new(9000.0), new(90.0), 10, 1, 1, result.GPUShared},
		"no baseline, and empty":     {nvidia, unread, unread, new(1.0), new(0.0), 10, 0, 1, result.GPUUnused},
		"no baseline, and loaded":    {nvidia, unread, unread, new(9000.0), new(60.0), 10, 0, 1, result.GPUUsed},
		"no reading of utilization":  {nvidia, new(0.0), new(9000.0), new(9000.0), unread, 10, 0, 1, result.GPUUsed},
		"integrated":                 {amd, new(150.0), new(150.0), new(150.0), new(95.0), 10, 0, 1, result.GPUBusy},
		"a card that tells nothing":  {amd, unread, unread, unread, unread, 10, 0, 1, result.GPUUnproven},
	} {
		read := cardWith(c.device, c.readings, func(int) telemetry.GPUReading {
			return telemetry.GPUReading{MemoryMiB: c.most, Utilization: c.busy, Others: c.others}
		})
		v := read.checkUse(1, []result.GPUStart{{Device: c.device, IdleMiB: c.idle, ReadyMiB: c.ready}}, c.loaded)
		failed := c.want == result.GPUUnused || c.want == result.GPUIdle || c.want == result.GPUShared
		if v.Detail.Code != c.want || (v.Status == result.CheckFail) != failed {
			t.Errorf("%s: %s, %s", name, v.Status, v.Detail)
		}
	}
}

func TestLoadingTheWeightsIsNoWork(t *testing.T) {
	read := cardWith("nvidia.com/gpu=0", 4, func(i int) telemetry.GPUReading {
		return telemetry.GPUReading{MemoryMiB: new(9000.0), Utilization: new([]float64{35, 0, 0, 0}[i])}
	})
	if v := read.checkUse(1, nil, 1); v.Detail.Code != result.GPUIdle {
		t.Errorf("%s, %s", v.Status, v.Detail)
	}
}

func TestOnlyAFaultySlowdownFailsTheClocks(t *testing.T) {
	for name, c := range map[string]struct {
		// Of 40 readings, the first few have the causes and the clock.
		few    int
		causes []string
		clock  float64
		want   string
	}{
		"at its power cap throughout": {40, []string{telemetry.PowerCap}, 1400, "pass: the GPU averaged 1400 MHz, reached 80 °C, and was at its power cap in 100.0% of the readings"},
		"a change of clock":           {2, []string{telemetry.Hardware}, 980, "pass: the GPU averaged 1930 MHz, reached 80 °C, and was at its power cap in 0.0% of the readings"},
		"hot, at nearly full speed":   {40, []string{telemetry.Thermal}, 1965, "pass: the GPU averaged 1965 MHz, reached 80 °C, and was at its power cap in 0.0% of the readings"},
		"hot and slow": {10, []string{telemetry.PowerCap, telemetry.Thermal}, 1100,
			"fail: gpu0 was throttled in 25.0% of the readings (thermal), to as low as 1100 MHz, and reached 80 °C; check its cooling and its power supply"},
	} {
		v := cardWith("gpu0", 40, func(i int) telemetry.GPUReading {
			r := telemetry.GPUReading{ClockMHz: new(1980.0), ClockMaxMHz: new(1980.0), TemperatureC: new(80.0), Throttles: []string{}}
			if i < c.few {
				r.ClockMHz = &c.clock
				r.Throttles = c.causes
			}
			return r
		}).checkClocks()
		if got := string(v.Status) + ": " + v.Detail.String(); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}

	untold := cardWith("gpu0", 40, func(int) telemetry.GPUReading { return telemetry.GPUReading{ClockMHz: new(500.0)} })
	if v := untold.checkClocks(); v.Status != "" {
		t.Errorf("a driver that tells of no throttles gave %s", v.Status)
	}
}

func TestEachServerBesideARouterIsHeldToItsOwnCard(t *testing.T) {
	for readyMiB, want := range map[int]result.CheckStatus{4: result.CheckFail, 9000: result.CheckPass} {
		job := &steps.Job{Dir: t.TempDir(), Step: &plan.Step{}, Served: &plan.Serve{}, Beside: make([]*plan.Serve, 2)}
		for i := range job.Beside {
			job.Beside[i] = &plan.Serve{Container: plan.Container{GPUs: 1}}
		}
		starts := fmt.Sprintf(`[{"device":"nvidia.com/gpu=0","idle_mib":0,"ready_mib":9000},{"device":"nvidia.com/gpu=1","idle_mib":0,"ready_mib":%d}]`, readyMiB)
		if err := os.WriteFile(filepath.Join(job.Dir, steps.GPUStartFile), []byte(starts), 0o644); err != nil {
			t.Fatal(err)
		}

		if v, err := (cards{}).checkServers(job, 1); err != nil || v.Status != want {
			t.Errorf("with %d MiB on the second card: %v, %v", readyMiB, v.Status, err)
		}
	}
}
