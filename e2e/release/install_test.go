package release_test

import (
	"path/filepath"
	"runtime"
	"testing"
)

// TestInstall follows docs/guides/install.md.
func TestInstall(t *testing.T) {
	u := newUser(t)
	commit := u.run("git", "-C", u.checkout, "rev-parse", "HEAD")
	// The archive's flags let all three builds share compiled packages.
	u.env = append(u.env, "CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw")

	const version = "v0.0.1-test"
	name := "toolbus_" + version + "_linux_" + runtime.GOARCH
	u.env = append(u.env, "RELEASE_DIR="+u.path("release"))
	u.run(filepath.Join(u.checkout, ".ci/release"), version, "linux/"+runtime.GOARCH)
	u.sees(name+".tar.gz: OK", "env", "-C", "release", "sha256sum", "-c", "SHA256SUMS")
	u.run("tar", "-xzf", "release/"+name+".tar.gz")
	u.sees("Apache License", "cat", name+"/LICENSE")
	u.sees("Go Authors", "cat", name+"/licenses/golang.org/x/oauth2/LICENSE")
	unpacked := u.path(name + "/toolbus")
	u.sees(version, unpacked, "--version")

	// A module cache of its own keeps this commit out of the user's, which supplies the other modules.
	u.env = append(u.env,
		"GOPROXY=file://"+u.run("go", "env", "GOMODCACHE")+"/cache/download,"+u.run("go", "env", "GOPROXY"),
		"GOMODCACHE="+u.path("modules"), "GOBIN="+u.path("bin"), "GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+u.checkout+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	u.run("go", "install", module+"/cmd/toolbus@"+commit)
	installed := u.path("bin/toolbus")

	for _, file := range []string{"main.go", "data.go"} {
		u.write(file, u.run("git", "-C", u.checkout, "show", commit+":examples/shop/"+file))
	}
	u.run("go", "mod", "init", "example.com/shop")
	u.run("go", "get", module+"@"+commit)
	u.run("go", "mod", "tidy")
	u.run("go", "build", "-o", "shop", ".")
	u.run("go", "get", module+"/protobuf@"+commit)
	u.run("go", "build", module+"/protobuf")

	u.run(installed, "add", "shop", "--", "./shop")
	defer u.run(installed, "stop", "--all")
	for _, toolbus := range []string{unpacked, installed} {
		u.sees("Spring sale", toolbus, "call", "shop", "get_campaign", "campaign_id=spring-sale")
		u.sees("Spring sale", toolbus, "call", "shop__get_campaign", "campaign_id=spring-sale", "--", toolbus, "serve")
	}
}
