package redistest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// The passwords of a Group's servers.
const (
	Password         = "quince-7301"
	SentinelPassword = "medlar+4412"
)

// silence is how many milliseconds a server must be silent before the others count it as failed.
const silence = "1500"

// A Group is servers among which Standby takes over when Primary fails.
type Group struct {
	URL              string
	Primary, Standby *Server
	Others           []*Server // the cluster's other primaries, or the Sentinels
}

// Groups has a way to start each kind of Group.
var Groups = map[string]func(testing.TB) *Group{"cluster": StartCluster, "sentinel": StartSentinel}

var groupArgs = []string{"--requirepass", Password, "--masterauth", Password, "--repl-diskless-sync-delay", "0"}

// StartCluster runs a cluster of three shards. Primary has all slots but the last two, and is the only node in URL.
func StartCluster(t testing.TB) *Group {
	t.Helper()
	var nodes []*Server
	for i, slots := range [][2]int{{0, 16381}, {16382, 16382}, {16383, 16383}, {}} {
		_, busPort, _ := net.SplitHostPort(FreeAddr(t))
		node := Start(t, slices.Concat(groupArgs, []string{"--cluster-enabled", "yes", "--cluster-port", busPort,
			"--cluster-node-timeout", silence, "--cluster-replica-validity-factor", "0"})...)
		if slots[1] > 0 {
			node.Do("CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1])
			node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		}
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, earlier := range nodes {
			earlier.Do("CLUSTER", "MEET", host, port, busPort)
		}
		nodes = append(nodes, node)
	}
	g := &Group{URL: "redis://:" + Password + "@" + nodes[0].Addr, Primary: nodes[0], Others: nodes[1:3], Standby: nodes[3]}
	id := g.Primary.Do("CLUSTER", "MYID")
	g.Standby.Await(id, "CLUSTER", "NODES")
	g.Standby.Do("CLUSTER", "REPLICATE", id)
	g.Standby.Await("master_link_status:up", "INFO", "replication")
	g.Primary.Do("PUBLISH", "start", "") // CLUSTER SLOTS leaves out a replica that has received nothing.
	for _, node := range nodes {
		node.Await("slave "+id, "CLUSTER", "NODES")
		node.Await("cluster_state:ok", "CLUSTER", "INFO")
	}
	return g
}

// StartSentinel runs a primary named main, its standby, and three Sentinels.
func StartSentinel(t testing.TB) *Group {
	t.Helper()
	g := &Group{Primary: Start(t, groupArgs...)}
	host, port, _ := net.SplitHostPort(g.Primary.Addr)
	g.Standby = Start(t, slices.Concat(groupArgs, []string{"--replicaof", host, port})...)
	g.Standby.Await("master_link_status:up", "INFO", "replication")
	config := fmt.Appendf(nil, `requirepass %s
sentinel monitor main %s %s 2
sentinel auth-pass main %s
sentinel down-after-milliseconds main %s
sentinel failover-timeout main 3000
`, SentinelPassword, host, port, Password, silence)
	var addrs []string
	for range 3 {
		file := filepath.Join(t.TempDir(), "sentinel.conf")
		if err := os.WriteFile(file, config, 0o600); err != nil {
			t.Fatal(err)
		}
		sentinel := start(t, "+monitor", []string{file, "--sentinel"})
		g.Others = append(g.Others, sentinel)
		addrs = append(addrs, sentinel.Addr)
	}
	for _, sentinel := range g.Others {
		sentinel.Await("slaves=1,sentinels=3", "INFO", "sentinel")
		sentinel.Await("master-link-status ok", "SENTINEL", "REPLICAS", "main")
	}
	g.URL = fmt.Sprintf("redis+sentinel://:%s@%s/main?sentinel_password=%s", Password, strings.Join(addrs, ","), SentinelPassword)
	return g
}

// CutReplication waits until Standby has all that was written so far, and keeps from it whatever is written afterwards.
func (g *Group) CutReplication() {
	g.Primary.t.Helper()
	_, offset, _ := strings.Cut(g.Primary.Do("INFO", "replication"), "master_repl_offset:")
	var written, copied int
	fmt.Sscan(offset, &written)
	g.Standby.poll("the primary's writes", func() bool {
		_, offset, _ := strings.Cut(g.Standby.Do("INFO", "replication"), "slave_repl_offset:")
		fmt.Sscan(offset, &copied)
		return copied >= written
	})
	g.Standby.Do("CONFIG", "SET", "masterauth", "wrong")
	g.Standby.Do("CLIENT", "KILL", "TYPE", "master")
}

// Do runs a command on a server that has no password or one of a Group's, and returns the reply as text.
func (s *Server) Do(command ...any) string {
	s.t.Helper()
	options := &goredis.Options{Addr: s.Addr, Protocol: 2}
	if slices.Contains(s.argv, "--sentinel") {
		options.Password = SentinelPassword
	} else if slices.Contains(s.argv, Password) {
		options.Password = Password
	}
	db := goredis.NewClient(options)
	defer db.Close()
	reply, err := db.Do(s.t.Context(), command...).Result()
	if err != nil {
		s.t.Fatalf("%v at %s: %v", command, s.Addr, err)
	}
	return fmt.Sprint(reply)
}

// Await repeats a command until its reply holds want.
func (s *Server) Await(want string, command ...any) {
	s.t.Helper()
	s.poll(want, func() bool { return strings.Contains(s.Do(command...), want) })
}

func (s *Server) poll(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); <-time.After(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s at %s", what, s.Addr)
		}
	}
}
