// Package replica lets the processes behind one endpoint reach each other over a bus.
//
// What lives in one process is given out with a tag that names it ([Node.Tag]),
// and a request that brings the tag elsewhere is carried there ([Node.Carry]).
package replica

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// Everyone stands for all other replicas.
const Everyone = ""

const (
	topicPrefix = "gateway/v1/" // A new layout of messages takes new topics.
	inboxSize   = 1 << 14       // messages; more are lost, as in an outage
	nameLength  = 16
)

// A Config joins a Node to its bus and to what it serves. The context of each callback has the sender's caller.
type Config struct {
	Bus    store.Bus
	Key    func(context.Context) ([]byte, error)
	Logger *slog.Logger

	// Serve answers a carried request. Body is as given to [Node.Carry].
	Serve func(ctx context.Context, body json.RawMessage, req *mcp.Request) (*mcp.Result, error)

	// Has answers [Node.Find].
	Has func(ctx context.Context, body json.RawMessage) bool

	// Hear takes what [Node.Tell] sends, in order. It must not block.
	Hear func(ctx context.Context, from string, body json.RawMessage)

	// Missed says that some replica has missed messages: this one, in an outage,
	// or else one that has just joined. It must not block.
	Missed func(outage bool)
}

// A Node is one replica's end of the bus. Its methods are safe for concurrent use.
type Node struct {
	Name string // of this run of this process

	config  Config
	private []byte // tags while the shared key cannot be had
	sealer  atomic.Pointer[keyedSealer]
	serving atomic.Int64

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	peers     map[string]bool      // see Peers
	exchanges map[string]*exchange // at either end, by id
	searches  map[string]*search
}

// New returns a Node that hears nothing until Join.
func New(config Config) *Node {
	n := &Node{
		Name: rand.Text()[:nameLength], config: config, private: []byte(rand.Text() + rand.Text()),
		peers: map[string]bool{}, exchanges: map[string]*exchange{}, searches: map[string]*search{},
	}
	n.life, n.end = context.WithCancel(context.Background())
	return n
}

// Join subscribes to the bus, which need not be up, until Close.
func (n *Node) Join() {
	type delivery struct {
		to     string
		sealed []byte
	}
	inbox, resumed := make(chan delivery, inboxSize), make(chan struct{}, 1)
	stops := []func(){n.config.Bus.Subscribe(store.Resumed, func([]byte) { signal(resumed) })}
	for _, to := range []string{n.Name, Everyone} {
		stops = append(stops, n.config.Bus.Subscribe(topicPrefix+to, func(sealed []byte) {
			select {
			case inbox <- delivery{to, sealed}:
			default:
				signal(resumed)
			}
		}))
	}
	n.running.Go(func() { n.greet(resumed) })
	n.running.Go(func() {
		for {
			select {
			case d := <-inbox:
				if m, err := n.open(d.to, d.sealed); err != nil {
					n.config.Logger.Warn("dropped a message from another replica; all need the same key, and clocks within a minute", "error", err)
				} else if m.From != n.Name {
					n.receive(m)
				}
			case <-n.life.Done():
				for _, stop := range stops {
					stop()
				}
				return
			}
		}
	})
}

// Close cancels the requests that were carried here, and returns when their senders have been told.
func (n *Node) Close() {
	n.end()
	n.running.Wait()
}

// IsServing reports whether a request that was carried here is still running.
func (n *Node) IsServing() bool { return n.serving.Load() > 0 }

// Tell sends body to a replica or to [Everyone], on behalf of the caller in ctx. It may be lost, also with no error.
func (n *Node) Tell(ctx context.Context, to string, body any) error {
	return n.send(to, message{Kind: news, Caller: callerOf(ctx), Body: encode(body)})
}

// Peers returns the other replicas that are worth waiting for, in a set that the caller may change.
func (n *Node) Peers() map[string]bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.peers)
}

// GiveUp takes replicas out of [Node.Peers] until they speak again.
func (n *Node) GiveUp(silent map[string]bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.peers, func(name string, _ bool) bool { return silent[name] })
}

// greet makes this replica known, at first and after each outage.
func (n *Node) greet(resumed <-chan struct{}) {
	for {
		var again <-chan time.Time
		if n.send(Everyone, message{Kind: hello}) != nil {
			again = time.After(beatTime)
		}
		select {
		case <-again:
		case <-resumed:
			n.config.Missed(true)
		case <-n.life.Done():
			return
		}
	}
}

// receive acts on a message without blocking.
func (n *Node) receive(m *message) {
	n.mu.Lock()
	n.peers[m.From] = true
	x := n.exchanges[m.ID]
	n.mu.Unlock()
	switch m.Kind {
	case hello:
		n.config.Missed(false)
		n.running.Go(func() { n.send(m.From, message{Kind: welcome}) })
	case news:
		n.config.Hear(m.context(n.life), m.From, m.Body)
	case query:
		n.running.Go(func() {
			n.send(m.From, message{Kind: reply, ID: m.ID, Found: n.config.Has(m.context(n.life), m.Body)})
		})
	case reply:
		n.noteReply(m)
	case request:
		if x == nil { // Otherwise the bus has repeated it.
			n.accept(m)
		}
	default:
		if x != nil {
			x.receive(m)
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
