package console

import (
	"context"
	"time"

	"github.com/toolbus-mcp/toolbus/hub"
)

type keptServer struct {
	Keeper   int       `json:"keeper"` // its process id
	Name     string    `json:"name"`
	Session  string    `json:"session"`
	Folder   string    `json:"folder"`
	Clients  int       `json:"clients"`
	LastUsed time.Time `json:"lastUsed"`
}

type keptServers struct {
	Servers []keptServer `json:"servers"`
	Error   string       `json:"error"` // a keeper that does not answer must not hide the others
}

func (c *console) kept(context.Context, struct{}) (keptServers, error) {
	kept, err := hub.Kept()
	shown := keptServers{Error: c.describe(err)}
	for _, k := range kept {
		shown.Servers = append(shown.Servers, keptServer{k.PID, k.Name, k.Session, k.Folder, k.Clients, k.LastUsed})
	}
	return shown, nil
}

type stopRequest struct {
	Keeper int `json:"keeper"`
}

// stopKept takes it as no error if the keeper has ended already.
func (c *console) stopKept(ctx context.Context, in stopRequest) (struct{}, error) {
	kept, err := hub.Kept()
	for _, k := range kept {
		if k.PID == in.Keeper {
			return struct{}{}, k.Stop(ctx)
		}
	}
	return struct{}{}, err
}
