package k8s

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
)

// cluster is an API server with no nodes, whose namespace "trading" enforces the restricted level. It runs pods as
// processes.
type cluster struct {
	*testing.T
	env []string
	// addresses are pairs of what a pod calls a server and where that is here.
	addresses []string
}

const kubeconfig = `{apiVersion: v1, kind: Config, current-context: test,
  users: [{name: admin, user: {token: %q}}],
  clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}],
  contexts: [{name: test, context: {cluster: test, user: admin, namespace: trading}}]}`

const restrictedNamespace = `{apiVersion: v1, kind: Namespace,
  metadata: {name: trading, labels: {pod-security.kubernetes.io/enforce: restricted}}}`

// standInDefinition takes the place of an operator's own definition of a resource, and accepts any fields.
const standInDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[1]ss.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]ss},
    versions: [{name: %[4]s, served: true, storage: true,
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func startCluster(t *testing.T) *cluster {
	need(t, "etcd", "kube-apiserver", "kubectl", "helm", "openssl")
	c := &cluster{T: t, env: startAPIServer(t)}
	servers.Eventually(t, "the API server", func() bool {
		_, err := try(c.env, "", "kubectl", "get", "--raw", "/readyz")
		return err == nil
	})
	Check(t, c.apply(restrictedNamespace))
	Check(t, c.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`))
	for _, resource := range []struct{ kind, group, version string }{
		{"ScaledObject", "keda.sh", "v1alpha1"},
		{"ServiceMonitor", "monitoring.coreos.com", "v1"},
		{"PrometheusRule", "monitoring.coreos.com", "v1"},
	} {
		singular := strings.ToLower(resource.kind)
		Check(t, c.apply(fmt.Sprintf(standInDefinition, singular, resource.group, resource.kind, resource.version)))
	}
	do(t, c.env, "kubectl", "wait", "--for=condition=Established", "crd", "--all")
	return c
}

// startAPIServer starts etcd and the API server, and returns the variables with which clients reach them.
func startAPIServer(t *testing.T) (env []string) {
	ports := servers.FreePorts(t, 3)
	folder := t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }

	etcd := "http://" + loopback(ports[0])
	start(t, nil, "etcd", "--data-dir", in("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd,
		"--advertise-client-urls", etcd,
		"--listen-peer-urls", "http://"+loopback(ports[1]))

	token := rand.Text()
	do(t, nil, "openssl", "genrsa", "-out", in("key"))
	Check(t, os.WriteFile(in("tokens"), []byte(token+",admin,1,system:masters\n"), 0o600))
	start(t, nil, "kube-apiserver", "--etcd-servers", etcd,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", fmt.Sprint(ports[2]),
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
		"--cert-dir", folder, "--token-auth-file", in("tokens"), "--service-account-issuer", "test",
		"--service-account-key-file", in("key"), "--service-account-signing-key-file", in("key"))

	config := fmt.Appendf(nil, kubeconfig, token, loopback(ports[2]), in("apiserver.crt"))
	Check(t, os.WriteFile(in("config"), config, 0o600))
	return []string{"KUBECONFIG=" + in("config"), "HOME=" + folder}
}

func (c *cluster) apply(object string, more ...string) error {
	_, err := try(c.env, "---\n"+object, append([]string{"kubectl", "create", "-f", "-"}, more...)...)
	return err
}

func fetch[T any](c *cluster, kind, name string) (object T) {
	Check(c, json.Unmarshal([]byte(do(c.T, c.env, "kubectl", "get", kind, name, "-o", "json")), &object))
	return object
}

func (c *cluster) secret(name string) map[string][]byte {
	return fetch[struct{ Data map[string][]byte }](c, "secret", name).Data
}

// workload is a Deployment or a StatefulSet.
type workload[Pod any] struct {
	Spec struct {
		Replicas int
		Template struct{ Spec Pod }
	}
}

// admit asks whether the namespace would take a workload's pod, after some change to its JSON.
func (c *cluster) admit(kind, name string, change ...string) error {
	pod := fetch[workload[map[string]json.RawMessage]](c, kind, name).Spec.Template.Spec
	if kind == "statefulset" {
		var volumes []json.RawMessage
		_ = json.Unmarshal(pod["volumes"], &volumes) // it may have none
		claim := json.RawMessage(`{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}`)
		pod["volumes"] = Must(json.Marshal(append(volumes, claim)))(c)
	}
	spec := strings.NewReplacer(change...).Replace(string(Must(json.Marshal(pod))(c)))
	return c.apply(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": `+spec+"}",
		"--dry-run=server")
}

type keyRef struct{ Name, Key string }

type probe struct{ HTTPGet struct{ Path string } }

type volume struct {
	Name      string
	ConfigMap struct{ Name string }
	Secret    struct {
		SecretName string
		Items      []struct{ Key, Path string }
	}
}

type pod struct {
	Containers [1]struct {
		Command, Args []string
		Env           []struct {
			Name, Value string
			ValueFrom   struct{ SecretKeyRef *keyRef }
		}
		LivenessProbe, ReadinessProbe probe
		VolumeMounts                  []struct{ Name, MountPath string }
	}
	Volumes []volume
}

// run starts a workload's container as it was rendered. Only its mount points and its addresses become local ones.
func (c *cluster) run(kind, name string, addresses ...string) (*process, pod) {
	p := fetch[workload[pod]](c, kind, name).Spec.Template.Spec
	root := c.TempDir()
	container := p.Containers[0]
	pairs := slices.Concat(addresses, c.addresses)
	for _, mount := range container.VolumeMounts {
		pairs = append(pairs, mount.MountPath, root+mount.MountPath)
		Check(c, os.MkdirAll(root+mount.MountPath, 0o700))
	}
	local := strings.NewReplacer(pairs...).Replace
	for _, mount := range container.VolumeMounts {
		if at := slices.IndexFunc(p.Volumes, func(v volume) bool { return v.Name == mount.Name }); at >= 0 {
			for file, content := range c.files(p.Volumes[at], local) {
				Check(c, os.WriteFile(filepath.Join(root, mount.MountPath, file), content, 0o600))
			}
		}
	}
	env := []string{"HOME=" + root}
	for _, variable := range container.Env {
		value := local(variable.Value)
		if from := variable.ValueFrom; from.SecretKeyRef != nil {
			value = string(c.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
		}
		env = append(env, variable.Name+"="+value)
	}
	args := container.Command
	if args == nil {
		args = append([]string{"barcast"}, container.Args...) // the image's entry point
	}
	for i := range args {
		args[i] = local(args[i])
	}
	return start(c.T, env, args...), p
}

func (c *cluster) files(v volume, local func(string) string) map[string][]byte {
	files := map[string][]byte{}
	if v.ConfigMap.Name != "" {
		for file, text := range fetch[struct{ Data map[string]string }](c, "configmap", v.ConfigMap.Name).Data {
			files[file] = []byte(local(text))
		}
	}
	for _, item := range v.Secret.Items {
		files[item.Path] = c.secret(v.Secret.SecretName)[item.Key]
	}
	return files
}
