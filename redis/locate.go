package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"
)

// A keyspace names one deployment's keys on a server.
type keyspace struct {
	ledger string
	prefix string // of all the other keys
}

var singleKeys = keyspace{ledger: prefix + "ledger", prefix: prefix}

// clusterKeys puts all keys in the ledger's slot, by making its name their hash tag. Every script checks the
// epoch in the ledger, and a loss could go unnoticed on a shard that failed over without it. A cluster
// has no numbered databases, so the URL's number goes into the names.
func clusterKeys(database int) keyspace {
	ledger := singleKeys.ledger
	if database != 0 {
		ledger += fmt.Sprint(database)
	}
	return keyspace{ledger: ledger, prefix: prefix + "{" + ledger + "}:"}
}

// A primary is the server that holds a deployment's keys, according to one source.
type primary struct {
	addr  string
	nodes []string // all of its cluster's, if it is in one
}

// A locator finds the primary for each new link. The library's cluster and failover clients would
// move to another server by themselves and send commands again, and so hide the loss that a link must notice.
// Only the goroutine that keeps the Client connected uses it.
type locator struct {
	*target
	nodes    []string        // of the cluster when it was last seen, for when those in the URL are down
	sentinel *goredis.Client // the one that answered last
}

// locate returns the options with which to reach the primary, and the names of the keys on it.
func (o *locator) locate(ctx context.Context) (*goredis.Options, keyspace, error) {
	if o.group != "" {
		found, err := o.askSentinels(ctx)
		return o.optionsFor(found.addr), singleKeys, err
	}
	found, source, err := o.askAll(ctx, o.addrs, o.askServer)
	if err != nil && len(o.nodes) > 0 {
		found, source, err = o.askAll(ctx, o.nodes, o.askClusterNode)
	}
	if err != nil {
		return nil, keyspace{}, err
	}
	source.Close()
	o.nodes = found.nodes
	options := o.optionsFor(found.addr)
	if found.nodes == nil {
		return options, singleKeys, nil
	}
	options.DB = 0
	return options, clusterKeys(o.options.DB), nil
}

// confirm returns an error unless the Sentinels still name addr. A primary that they have replaced goes on taking
// writes until they reach it. Nothing needs confirming in a cluster, where such a primary refuses commands itself.
func (o *locator) confirm(ctx context.Context, addr string) error {
	if o.group == "" {
		return nil
	}
	found, err := o.askSentinels(ctx)
	if err == nil && found.addr != addr {
		return fmt.Errorf("the primary is now %s", found.addr)
	}
	return err
}

func (o *locator) close() {
	if o.sentinel != nil {
		o.sentinel.Close()
		o.sentinel = nil
	}
}

type question func(context.Context, *goredis.Client) (primary, error)

// askAll asks several servers at once. It returns the first good answer, and the connection that brought it.
func (o *locator) askAll(ctx context.Context, addrs []string, ask question) (found primary, source *goredis.Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	var first sync.Once
	var asking sync.WaitGroup
	failures := make([]string, len(addrs))
	for i, addr := range addrs {
		asking.Go(func() {
			answer, db, err := o.askOne(ctx, addr, ask)
			if err != nil {
				failures[i] = err.Error()
				if len(addrs) > 1 {
					failures[i] = addr + ": " + failures[i]
				}
				return
			}
			first.Do(func() {
				found, source = answer, db
				cancel()
			})
			if source != db {
				db.Close()
			}
		})
	}
	asking.Wait()
	if source == nil {
		return primary{}, nil, errors.New(strings.Join(failures, "; "))
	}
	return found, source, nil
}

// askOne asks on a new connection, which it returns with a good answer.
func (o *locator) askOne(ctx context.Context, addr string, ask question) (primary, *goredis.Client, error) {
	options := o.optionsFor(addr)
	options.DB = 0
	options.MinIdleConns = 0
	options.PipelineMinIdleConns = 0
	if o.group != "" {
		options.Username = o.sentinelUsername
		options.Password = o.sentinelPassword
	}
	conn, err := goredis.NewDialer(options)(ctx, options.Network, addr) // The library's pool would write a failure to standard error.
	if err != nil {
		return primary{}, nil, err
	}
	options.Dialer = func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	db := goredis.NewClient(options)
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	found, err := ask(ctx, db)
	if !keep() {
		err = errNoAnswer
	}
	if err != nil {
		db.Close()
		conn.Close()
		return primary{}, nil, err
	}
	return found, db, nil
}

// askServer finds out what kind of server the URL names.
func (o *locator) askServer(ctx context.Context, db *goredis.Client) (primary, error) {
	info := db.InfoMap(ctx, "server")
	if err := info.Err(); err != nil {
		return primary{}, err
	}
	switch mode := cmp.Or(info.Item("Server", "redis_mode"), info.Item("Server", "server_mode")); { // The second is Valkey's.
	case mode == "cluster":
		return o.askClusterNode(ctx, db)
	case mode == "sentinel":
		return primary{}, errors.New("it is a Sentinel; write the URL as redis+sentinel://HOST:PORT/NAME, with the primary's name")
	case len(o.addrs) > 1:
		return primary{}, errors.New("it is not in a cluster, so the URL must name only one host")
	}
	return primary{addr: db.Options().Addr}, nil
}

func (o *locator) askClusterNode(ctx context.Context, db *goredis.Client) (primary, error) {
	state := db.ClusterInfo(ctx)
	slot := db.ClusterKeySlot(ctx, clusterKeys(o.options.DB).ledger)
	//lint:ignore SA1019 Its successor needs Redis 7.
	ranges := db.ClusterSlots(ctx)
	if err := cmp.Or(state.Err(), slot.Err(), ranges.Err()); err != nil {
		return primary{}, err
	}
	if !strings.Contains(state.Val(), "cluster_state:ok") { // A node that is cut off would name an old primary.
		return primary{}, errors.New("it says that the cluster is down")
	}
	askedHost, _, _ := net.SplitHostPort(db.Options().Addr)
	var found primary
	for _, slots := range ranges.Val() {
		for i, node := range slots.Nodes {
			host, port, _ := net.SplitHostPort(node.Addr)
			addr := net.JoinHostPort(cmp.Or(host, askedHost), port) // A node without a host is on the one that was asked.
			found.nodes = append(found.nodes, addr)
			if i == 0 && slots.Start <= int(slot.Val()) && int(slot.Val()) <= slots.End {
				found.addr = addr
			}
		}
	}
	if found.addr == "" {
		return primary{}, fmt.Errorf("no node of the cluster serves slot %d", slot.Val())
	}
	slices.Sort(found.nodes)
	found.nodes = slices.Compact(found.nodes)
	return found, nil
}

// askSentinels asks the Sentinel that answered last, or else all of them.
func (o *locator) askSentinels(ctx context.Context) (found primary, err error) {
	if o.sentinel != nil {
		if found, err := o.askSentinel(ctx, o.sentinel); err == nil {
			return found, nil
		}
		o.close()
	}
	found, o.sentinel, err = o.askAll(ctx, o.addrs, o.askSentinel)
	if err != nil {
		return primary{}, fmt.Errorf("no Sentinel names the primary %q: %w", o.group, err)
	}
	return found, nil
}

func (o *locator) askSentinel(ctx context.Context, db *goredis.Client) (primary, error) {
	// One that is cut off from the others would not know of a failover.
	if err := db.Do(ctx, "SENTINEL", "CKQUORUM", o.group).Err(); goredis.IsAuthError(err) {
		return primary{}, fmt.Errorf("%w (a Sentinel's password goes in the URL's sentinel_password)", err)
	} else if err != nil {
		return primary{}, err
	}
	addr, err := db.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", o.group).StringSlice()
	if err != nil {
		return primary{}, err
	}
	if len(addr) != 2 {
		return primary{}, errors.New("its answer is not a host and a port")
	}
	return primary{addr: net.JoinHostPort(addr[0], addr[1])}, nil
}
