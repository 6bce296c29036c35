package cl

import "golang.org/x/sys/windows"

func loaderName() string { return "OpenCL.dll" }

// openLibrary gives a way to look up the library's symbols. Those that it lacks, or all if it is missing, are 0.
func openLibrary(name string) func(symbol string) uintptr {
	library := windows.NewLazySystemDLL(name)
	return func(symbol string) uintptr {
		if procedure := library.NewProc(symbol); procedure.Find() == nil {
			return procedure.Addr()
		}
		return 0
	}
}
