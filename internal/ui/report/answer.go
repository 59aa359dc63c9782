package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps/result"
)

// answer is what a page opens with: what the methods found, and then the measurements
// one by one if they are few, or else the ends of their frontiers.
func answer(findings page.Tiles, ms measurements, frontiers []*frontier) page.Tiles {
	if each := ms.tiles(len(findings)); each != nil {
		return append(findings, each...)
	}

	tiles := findings
	for _, f := range frontiers {
		for _, c := range f.curves {
			tiles = append(tiles, c.best(f, inAll, forEach)...)
			if len(frontiers) == 1 && len(f.curves) <= 2 {
				tiles = append(tiles, c.best(f, forEach, inAll)...)
			}
		}
	}
	return first(tiles, max(len(findings), maxTiles))
}

// speed is one of the two that a frontier trades for each other.
type speed struct {
	best, unit string
	// towards is 1 if it tends to grow with the load, and -1 if to fall.
	towards float64
	of      func(frontierPoint) *float64
}

var (
	inAll   = speed{"most throughput", "in all", 1, func(p frontierPoint) *float64 { return p.throughput }}
	forEach = speed{"fastest for each user", "for each user", -1, func(p frontierPoint) *float64 { return p.value(perUser) }}
)

// best gives a tile to the point that has the most of one speed, of those that broke no limit.
func (c *curve) best(f *frontier, most, other speed) page.Tiles {
	points := slices.DeleteFunc(slices.Clone(c.points), func(p frontierPoint) bool { return most.of(p) == nil || p.failed })
	if len(points) == 0 {
		return nil
	}
	p := slices.MaxFunc(points, func(a, b frontierPoint) int { return cmp.Compare(*most.of(a), *most.of(b)) })

	if c.openBeyond(p, most) {
		return nil
	}

	label := f.nameOf(c) + " · " + most.best
	if slices.ContainsFunc(c.points, func(p frontierPoint) bool { return p.failed }) {
		label += " within the limits"
	}

	said := []string{"With " + precise(&p.load) + " " + c.unit + ", for " + f.workload}
	if other.of(p) != nil {
		said = append(said, number(other.of(p))+" "+other.unit)
	}
	if first := p.value("ttft_ms.median"); first != nil {
		said = append(said, "first token in "+number(first)+" ms (median)")
	}

	tile := page.Tile{Label: label, Value: number(most.of(p)), Unit: "tokens a second", Detail: strings.Join(said, "; ") + "."}
	return page.Tiles{withClearance(tile, p.clearance)}
}

// openBeyond reports whether the next load after p, in the direction of more of a speed, gave no figure
// and broke no limit. It may then have had more than p.
func (c *curve) openBeyond(p frontierPoint, s speed) bool {
	open, settled := math.Inf(1), math.Inf(1)
	for _, q := range c.points {
		switch beyond := s.towards * (q.load - p.load); {
		case beyond <= 0:
		case s.of(q) == nil && !q.failed:
			open = min(open, beyond)
		default:
			settled = min(settled, beyond)
		}
	}
	return open < settled
}

func withClearance(t page.Tile, c result.Clearance) page.Tile {
	if c == result.NotCleared {
		t.Flag = recordedOnly
	} else if c != result.Cleared {
		t.Label += " · unchecked"
	}
	return t
}
