package chat

import (
	"cmp"
	"fmt"
	"os"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/chats"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A chatScope is what a conversation could reach. It is saved with the conversation, as the
// member "scope", so that resuming never widens it unasked. Older conversations have none.
type chatScope struct {
	Config  string `json:"config,omitzero"` // an absolute path; empty for the default config
	Profile string `json:"profile,omitzero"`
	Folder  string `json:"folder,omitzero"` // the working folder, which is where servers start
}

func savedScope(saved []byte) (scope chatScope, err error) {
	member := rawjson.Get(files.Text(saved), "scope")
	if member == nil {
		return scope, nil
	}
	if err := rawjson.Unmarshal(member, &scope); err != nil {
		return scope, fmt.Errorf(`the conversation's "scope" is damaged: %w`, err)
	}
	return scope, nil
}

// scopeOf returns the scope that this run gives a conversation under a profile.
func (c *chat) scopeOf(profile string) chatScope {
	scope := chatScope{Profile: profile}
	scope.Folder, _ = os.Getwd() // Without one, servers start in the private workspace.
	if standard, _ := config.Path(""); c.config.Path != standard {
		scope.Config = c.config.Path
	}
	return scope
}

// marshal returns the conversation as it is saved.
func (c *chat) marshal() ([]byte, error) {
	data, err := c.talk.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return mcp.Split(data).With("scope", rawjson.MustMarshal(c.scope)).JSON(), nil
}

// restore goes on with a saved conversation, under its own profile and config unless a flag names others.
func (c *chat) restore(file *chats.File, saved []byte) error {
	before, err := savedScope(saved)
	if err != nil {
		return terminal.Usagef("%s: %w", file.Path(), err)
	}
	now := c.scopeOf(cmp.Or(c.Profile, before.Profile))
	configBefore, _ := config.Path(before.Config)
	otherConfig := configBefore != c.config.Path
	if otherConfig && c.ConfigFlag == "" {
		return terminal.Usagef("that conversation has another config; leave this chat, and run: toolbus chat --resume %s", file.Name)
	}
	if err := hub.Check(c.config, now.Profile); err != nil {
		return terminal.Usagef("the conversation was held under a profile that is gone, so give another with --profile: %w", err)
	}
	h, err := c.newHost(now.Profile)
	if err != nil {
		return err
	}
	talk, err := h.Resume(saved)
	if err != nil {
		return terminal.Usagef("%s: %w", file.Path(), err)
	}
	// In another folder or config, the same tool's name may lead to other files or another server.
	moved := before != chatScope{} && (now.Folder != before.Folder || otherConfig)
	if moved || !c.Attended { // In a script only rules and --allow count.
		talk.ForgetApprovals()
	}
	if moved && c.Attended {
		c.Screen.Show("This conversation was last held in another folder or with another config, so its tools need approval again.")
	}
	if now.Profile != "" && c.Attended {
		c.Screen.Show(fmt.Sprintf("It goes on under the profile %q.", now.Profile))
	}
	c.talk = talk
	c.file = file
	c.scope = now
	return nil
}
