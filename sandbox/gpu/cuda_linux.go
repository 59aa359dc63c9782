//go:build cgo && !static

package gpu

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stddef.h>

// list_devices starts CUDA and stores the UUIDs of its devices. It returns how
// many there are, or -1 with a message in *failure.
static int list_devices(unsigned char *uuids, int room, const char **failure) {
	void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
	if (cuda == NULL) {
		*failure = dlerror();
		return -1;
	}
	int (*start)(unsigned) = dlsym(cuda, "cuInit");
	int (*count)(int *) = dlsym(cuda, "cuDeviceGetCount");
	int (*get)(int *, int) = dlsym(cuda, "cuDeviceGet");
	int (*identify)(void *, int) = dlsym(cuda, "cuDeviceGetUuid");
	int (*explain)(int, const char **) = dlsym(cuda, "cuGetErrorString");
	if (!start || !count || !get || !identify || !explain) {
		*failure = "libcuda.so.1 lacks a function of the driver API";
		return -1;
	}
	int n = 0;
	int status = start(0);
	if (status == 0) status = count(&n);
	if (n > room) n = room;
	for (int i = 0; status == 0 && i < n; i++) {
		int device;
		status = get(&device, i);
		if (status == 0) status = identify(uuids + 16 * i, device);
	}
	if (status == 0) return n;
	if (explain(status, failure) != 0) *failure = "an unknown error";
	return -1;
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"unsafe"
)

// cudaDevices starts the CUDA driver, as an engine would, and returns the UUIDs
// of the cards that it offers.
func cudaDevices() ([]string, error) {
	// The loader's message belongs to the thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var raw [256][16]byte
	var failure *C.char
	n := int(C.list_devices((*C.uchar)(unsafe.Pointer(&raw)), C.int(len(raw)), &failure))
	if n < 0 {
		return nil, fmt.Errorf("CUDA does not start: %s", C.GoString(failure))
	}
	var uuids []string
	for _, id := range raw[:n] {
		uuids = append(uuids, fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	}
	return uuids, nil
}
