package k8s

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func (c *cluster) helm(args ...string) (string, error) {
	return try(c.env, "", append([]string{"helm", "upgrade", "--install"}, args...)...)
}

func TestTheChart(t *testing.T) {
	need(t, "nats-server", "weed")
	c := startCluster(t)

	t.Run("with the user's servers", func(t *testing.T) {
		own := ownServers{&cluster{T: t, env: c.env}}
		own.refusesBadValues()
		own.installs()
		own.addsAConsoleWhenAsked()
		own.suitsGPUPods()
		own.leavesMemoryOutsideTheHeap()
		own.reachesCloudCredentialsOnlyWhenAsked()
	})

	t.Run("quick start", func(t *testing.T) {
		quick := &quickStart{cluster: &cluster{T: t, env: c.env}}
		quick.start()
		quick.replays()
		quick.servesTheConsole()
		quick.guardsTheOrders()
		quick.setsJunkAside()
		quick.showsAStoppedFeed()
		quick.hasTheMetricsThatItsRulesRead()
		quick.stops()
	})
}

func TestTheImageIsBuiltFromEveryFolderThatTheProgramNeeds(t *testing.T) {
	dockerfile := string(Must(os.ReadFile("Dockerfile"))(t))
	for _, dependency := range strings.Fields(do(t, nil, "go", "list", "-deps", "../cmd/barcast")) {
		path, ours := strings.CutPrefix(dependency, "github.com/barcast/barcast/")
		if ours {
			folder, _, _ := strings.Cut(path, "/")
			Contains(t, dockerfile, "COPY "+folder+" "+folder+"\n")
		}
	}
}

// ownServers is the chart as installed with a NATS and an S3 that the user already has.
type ownServers struct{ *cluster }

// install installs or upgrades the release "own" with some more values, and returns Helm's notes.
func (o ownServers) install(values ...string) (string, error) {
	args := []string{"own", "./barcast"}
	for _, value := range append([]string{
		"nats.url=tls://nats:4222,nats.monitoring=nats-headless:8222,s3.store=s3://bucket/prod,s3.secret=keys",
		"nats.secret=users,nats.auth=credentials,nats.tlsSecret=ca,nats.clientCertificate=true",
		"oanda.secret=token,oanda.feeds={EURUSD:H1}",
	}, values...) {
		args = append(args, "--set", value)
	}
	return o.helm(args...)
}

// field reads a part of an installed object by its JSON path.
func (o ownServers) field(kind, name, path string) string {
	return do(o.T, o.env, "kubectl", "get", kind, name, "-o", "jsonpath={"+path+"}")
}

func (o ownServers) variable(service, name string) string {
	path := `.spec.template.spec.containers[0].env[?(@.name=="` + name + `")].value`
	return o.field("deployment", "own-barcast-"+service, path)
}

func (o ownServers) refusesBadValues() {
	causes := map[string]string{
		"nats.url=":                           "set nats.url",
		"services.trainr.gpus=1":              "trainr",
		"nats.url=nats://a:b@host":            "does not match",
		"common.resources.limits.memory=2GiB": "needs a unit such as Mi",
	}
	for value, cause := range causes {
		_, err := o.install(value)
		Fails(o, err, cause)
	}
}

func (o ownServers) installs() {
	notes := Must(o.install("common.env[0].name=HTTPS_PROXY,common.env[0].value=proxy"))(o)
	Contains(o, notes, "monitoring.labels.release")
	for _, service := range services {
		Check(o, o.admit("deployment", "own-barcast-"+service))
	}
	const escalation = `"allowPrivilegeEscalation":`
	err := o.admit("deployment", "own-barcast-trainer", escalation+"false", escalation+"true")
	Fails(o, err, `violates PodSecurity "restricted`)

	const kinds = "scaledobjects,servicemonitors,prometheusrules,networkpolicies,poddisruptionbudgets"
	objects := do(o.T, o.env, "kubectl", "get", kinds, "-o", "name")
	Equal(o, len(strings.Fields(objects)), 4+len(services))
	Equal(o, o.field("scaledobject", "own-barcast-trainer", ".spec.fallback.replicas"), "1")
	Equal(o, o.variable("ingest", "HTTPS_PROXY"), "proxy")
}

func (o ownServers) suitsGPUPods() {
	trainer := o.field("deployment", "own-barcast-trainer", ".spec.template.spec['tolerations','containers']")
	Equal(o, strings.Count(trainer, "nvidia.com/gpu"), 2)
	Contains(o, trainer, "--device=gpu")
	Contains(o, o.variable("trainer", "LD_LIBRARY_PATH"), "/usr/local/nvidia/lib64")

	const surge = ".spec.strategy.rollingUpdate.maxSurge"
	Equal(o, o.field("deployment", "own-barcast-trainer", surge), "0")
	Equal(o, o.field("deployment", "own-barcast-executor", surge), "25%")
}

func (o ownServers) leavesMemoryOutsideTheHeap() {
	Must(o.install("services.ingest.resources.limits.memory=1.5G"))(o)
	Equal(o, o.variable("ingest", "GOMEMLIMIT"), "1200000000")
	Equal(o, o.variable("executor", "GOMEMLIMIT"), fmt.Sprint(2<<30*80/100))
	Equal(o, o.variable("trainer", "GOMEMLIMIT"), fmt.Sprint(4<<30))
}

func (o ownServers) reachesCloudCredentialsOnlyWhenAsked() {
	Omits(o, o.field("networkpolicy", "own-barcast", ".spec.egress"), `"port":80,`)
	notes := Must(o.install("s3.identity=true,monitoring.labels.release=prometheus"))(o)
	Contains(o, o.field("networkpolicy", "own-barcast", ".spec.egress"), `"port":80,`, "169.254.170.23/32")
	Omits(o, notes, "monitoring.labels.release")
	Equal(o, o.field("servicemonitor", "own-barcast", ".metadata.labels.release"), "prometheus")
}
