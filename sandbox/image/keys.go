package image

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// checkKeys refuses a layout that holds a signing key. It goes by the sizes
// that laying out has found, and so reads next to nothing.
func (p *packer) checkKeys() error {
	for _, place := range slices.Sorted(maps.Keys(p.tree)) {
		n := p.tree[place]
		if n.host == "" {
			continue
		}
		name, relative := strings.CutPrefix(place, appDir+"/")
		if !relative {
			name = n.host
		}
		err := p.req.Guard.File(name, n.host, n.Size)
		if !strings.HasPrefix(place, venvDir+"/") { // A package may ship keys for its own tests.
			err = cmp.Or(err, p.req.Guard.Other(name, n.host))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
