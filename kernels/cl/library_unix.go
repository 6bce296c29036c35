//go:build !windows

package cl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

var loaderName = map[bool]string{true: "/System/Library/Frameworks/OpenCL.framework/OpenCL", false: "libOpenCL.so.1"}[runtime.GOOS == "darwin"]

// openLibrary gives a way to look up the library's symbols. Those that it lacks, or all if it is missing, are 0.
func openLibrary(name string) func(symbol string) uintptr {
	library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return func(symbol string) uintptr {
		if err != nil {
			return 0
		}
		address, _ := purego.Dlsym(library, symbol)
		return address
	}
}
