package opencl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/barcast/barcast/kernels/cl"
)

func TestTheLatestBuildsAreSharedUnlessTheyFail(t *testing.T) {
	if len(Devices()) == 0 {
		t.Skip("this test needs an OpenCL driver, such as PoCL")
	}
	ask := func(text string) *build { return Devices()[0].buildOnce([]source{{Text: text}}) }
	used := ask("// used")
	unused := ask("// unused")
	for i := range mostRecent {
		ask(fmt.Sprint("// ", i))
		if ask("// used") != used {
			t.Fatal("a build in use was forgotten")
		}
	}
	if ask("// unused") == unused {
		t.Error("an old build was kept")
	}
	broken := ask("not a program")
	if _, err := broken.wait(nil); err == nil || !strings.Contains(err.Error(), "the build failed") {
		t.Errorf("a broken source gave %v", err)
	}
	if ask("not a program") == broken {
		t.Error("a failed build was kept")
	}
}

func TestABuildCanBeLeftToItself(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	endless := &build{programs: func() ([]cl.Program, error) {
		<-release
		return nil, nil
	}}
	stop := make(chan struct{})
	close(stop)
	if _, err := endless.wait(stop); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the wait to be cancelled", err)
	}
}
