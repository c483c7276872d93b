package openapi_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

// startKubernetes runs kube-apiserver on an empty etcd. It also returns the file of the CA that the server makes for itself.
func startKubernetes(t *testing.T) (api service, caFile string) {
	dir := t.TempDir()
	etcd := "http://" + redistest.FreeAddr(t)
	peer := "http://" + redistest.FreeAddr(t)
	start(t, serviceCommand(t, dir, "etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	service{url: etcd, client: &http.Client{}}.await(t, "/health", "true")

	addr := redistest.FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	check(t, err)
	token := rand.Text()
	key := write(t, dir, "accounts.key", newKey(t))
	start(t, serviceCommand(t, dir, "kube-apiserver", "--etcd-servers", etcd,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type=none",
		"--cert-dir", dir, "--token-auth-file", write(t, dir, "tokens", token+",ada,1,system:masters\n"),
		"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer", "https://"+addr,
		"--service-account-key-file", key, "--service-account-signing-key-file", key))

	caFile = filepath.Join(dir, "apiserver.crt")
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: awaitCA(t, caFile)}}
	api = service{url: "https://" + addr, token: token, client: &http.Client{Transport: transport}}
	api.await(t, "/readyz", "ok")
	api.await(t, "/api/v1/namespaces/default", "Active")
	return api, caFile
}

func newKey(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

func awaitCA(t *testing.T, file string) *x509.CertPool {
	pool := x509.NewCertPool()
	deadline := time.Now().Add(patience)
	for tick := time.Tick(50 * time.Millisecond); time.Now().Before(deadline); <-tick {
		if text, err := os.ReadFile(file); err == nil && pool.AppendCertsFromPEM(text) {
			return pool
		}
	}
	t.Fatal("kube-apiserver wrote no certificate")
	return nil
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	kubernetes, caFile := startKubernetes(t)
	u := newUser(t, "KUBE_TOKEN="+kubernetes.token)
	add := func(t *testing.T, u user, name, path string) {
		const entry = `{"openapi": %q, "credentials": {"token": "${KUBE_TOKEN}"}, "tls": {"ca": %q}}`
		u.run(t, "add", name, fmt.Sprintf(entry, kubernetes.url+path, caFile))
	}
	const core = "/openapi/v3/api/v1"
	kubernetes.await(t, core, "ConfigMap")
	add(t, u, "kube", core)
	m := model{u.connect(t, "serve")}

	type configMap struct{ Data map[string]string }
	const configMaps = "/api/v1/namespaces/default/configmaps/"
	expect := func(t *testing.T, name string, want map[string]string) {
		t.Helper()
		if got := decode[configMap](t, kubernetes.read(t, http.StatusOK, configMaps+name)).Data; !maps.Equal(got, want) {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}

	t.Run("a tool for each operation of the core group", func(t *testing.T) {
		checkTools(t, u, "kube", kubernetes.read(t, http.StatusOK, core))
	})

	t.Run("a tool for each operation of the Swagger document", func(t *testing.T) {
		other := newUser(t, "KUBE_TOKEN="+kubernetes.token)
		add(t, other, "all", "/openapi/v2")
		checkTools(t, other, "all", kubernetes.read(t, http.StatusOK, "/openapi/v2"))
	})

	t.Run("create", func(t *testing.T) {
		for name, team := range map[string]string{"lamp": "lights", "brake": "wheels"} {
			data := map[string]string{"colour": "red", "size": "2"}
			m.use(t, "create a ConfigMap", "kube__createCoreV1NamespacedConfigMap", object{
				"namespace": "default",
				"body":      object{"metadata": object{"name": name, "labels": object{"team": team}}, "data": data},
			})
			expect(t, name, data)
		}
	})

	t.Run("patch", func(t *testing.T) {
		m.use(t, "patch a ConfigMap", "kube__patchCoreV1NamespacedConfigMap", object{
			"namespace": "default", "name": "lamp",
			"body": object{"data": object{"watts": "5", "size": nil}},
		})
		expect(t, "lamp", map[string]string{"colour": "red", "watts": "5"})
	})

	t.Run("list by label", func(t *testing.T) {
		list := m.use(t, "list the ConfigMaps in a namespace", "kube__listCoreV1NamespacedConfigMap", object{
			"namespace": "default", "labelSelector": "team in (lights, horns)",
		})
		if !strings.Contains(list, `"lamp"`) || strings.Contains(list, `"brake"`) {
			t.Errorf("want only lamp, got %s", list)
		}
	})

	t.Run("delete", func(t *testing.T) {
		m.use(t, "delete a ConfigMap", "kube__deleteCoreV1NamespacedConfigMap", object{"namespace": "default", "name": "lamp"})
		kubernetes.read(t, http.StatusNotFound, configMaps+"lamp")
		kubernetes.read(t, http.StatusOK, configMaps+"brake")
	})
}
