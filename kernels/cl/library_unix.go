//go:build !windows

package cl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func loaderName() string {
	if runtime.GOOS == "darwin" {
		return "/System/Library/Frameworks/OpenCL.framework/OpenCL"
	}
	return "libOpenCL.so.1"
}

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
