package image

import (
	"path"
	"path/filepath"
)

// lateLibraries lists what some libraries load while they run, which no ELF
// header names. Each is looked for beside the library that loads it.
var lateLibraries = []struct {
	library string
	loads   []string
	// besideProgram says that they are also looked for beside the program.
	besideProgram bool
}{
	// MKL picks an interface, a threading layer and kernels for the processor.
	{library: "libmkl_rt.so*", loads: []string{
		"libmkl_core.so.*", "libmkl_intel_lp64.so.*", "libmkl_intel_thread.so.*", "libmkl_gnu_thread.so.*", "libmkl_sequential.so.*",
	}},
	{library: "libmkl_core.so*", loads: []string{"libmkl_def.so*", "libmkl_mc*.so*", "libmkl_avx*.so*", "libmkl_vml_*.so*"}},
	{library: "libmkl_*_thread.so*", loads: []string{"libiomp5.so", "libomp.so", "libgomp.so.1"}},
	// ggml's back ends, where they were built as modules.
	{library: "libggml.so*", loads: []string{"libggml-*.so"}, besideProgram: true},
	// glibc unwinds threads with libgcc, and before 2.34 looked names up by module.
	{library: "libc.so.6", loads: []string{"libgcc_s.so.1", "libnss_files.so.2", "libnss_dns.so.2"}},
	{library: "libcudnn.so*", loads: []string{"libcudnn_*.so.*"}},
	{library: "libnvrtc.so*", loads: []string{"libnvrtc-builtins.so.*"}},
}

// driverLibraries must match the kernel's GPU driver, so they are never
// packed: the host's own are mounted with the device.
var driverLibraries = []string{"libcuda.so*", "libnvidia-*", "libnvcuvid.so*"}

func fromDriver(library string) bool { return matches(library, driverLibraries) }

func (p *packer) addLate(o *object) error {
	for _, rule := range lateLibraries {
		if !matches(path.Base(o.name), []string{rule.library}) {
			continue
		}
		places := []*object{o}
		if rule.besideProgram {
			places = append(places, o.program())
		}
		for _, place := range places {
			for _, host := range p.matching(filepath.Dir(place.host), rule.loads...) {
				late := &object{host: host, name: path.Join(path.Dir(place.name), filepath.Base(host)), loader: o, optional: true}
				if err := p.addLibrary(late); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
