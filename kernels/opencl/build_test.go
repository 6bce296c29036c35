package opencl

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheLatestBuildsAreSharedUnlessTheyFail(t *testing.T) {
	if len(Devices()) == 0 {
		t.Skip("this test needs an OpenCL driver, such as PoCL")
	}
	ask := func(source string) *build { return Devices()[0].buildOnce([]string{source}, "") }
	used, unused := ask("// used"), ask("// unused")
	for i := range keptBuilds {
		if ask(fmt.Sprint("// ", i)); ask("// used") != used {
			t.Fatal("a build in use was forgotten")
		}
	}
	if ask("// unused") == unused {
		t.Error("an old build was kept")
	}
	broken := ask("not a program")
	if _, err := broken.programs(); err == nil || !strings.Contains(err.Error(), "the build failed") || ask("not a program") == broken {
		t.Errorf("a broken source gave %v, or its build was kept", err)
	}
}
