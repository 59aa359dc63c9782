//go:build !linux || !cgo || static

package gpu

import (
	"context"
	"errors"
	"os"
	"path"

	"github.com/study-tool/study/sandbox/internal/device"
)

// cudaDevices returns the UUIDs of the cards that CUDA would offer. Without cgo,
// or in a static program, the driver cannot be loaded, so nvidia-smi is asked.
func cudaDevices() ([]string, error) {
	smi := []string{findSMI()}
	if smi[0] == "" {
		return nil, errors.New("nvidia-smi is not there")
	}
	if _, err := os.Stat(device.Loader()); err != nil {
		// The image of a static program has no loader, and the runtime lends the host's.
		smi = append([]string{path.Join(device.LibDir, path.Base(device.Loader()))}, smi...)
	}
	rows, err := query(context.Background(), smi, "gpu", "index", "uuid")
	if err != nil {
		return nil, err
	}
	var cards []Card
	for _, row := range rows {
		cards = append(cards, Card{Index: row[0], UUID: row[1]})
	}
	if list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		cards = listed(cards, list)
	}
	var uuids []string
	for _, card := range cards {
		uuids = append(uuids, card.UUID)
	}
	return uuids, nil
}
