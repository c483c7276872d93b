package config_test

import (
	"slices"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
)

func TestRedis(t *testing.T) {
	const url = "redis://:quince-7301@127.0.0.1:6379"
	t.Setenv("SHARED", url)
	t.Setenv("BLANK", "")
	for value, want := range map[string]string{`"${SHARED}"`: url, `" ` + url + `"`: url, `"${BLANK}"`: "", `"${TOOLBUS_UNSET}"`: "", `""`: ""} {
		c, err := config.Parse("toolbus.json", []byte(`{"redis": `+value+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if usable := c.Redis.Problem == nil; usable != (want != "") || usable && (c.Redis.URL != want || !slices.Contains(c.Redis.Secrets, "quince-7301")) {
			t.Errorf("%s gives %+v", value, c.Redis)
		}
	}
	c, err := config.Parse("toolbus.json", []byte(`{"redis": "redis+sentinel://:quince-7301@one,two/main?sentinel_password=medlar-4412"}`))
	if err != nil || !slices.Contains(c.Redis.Secrets, "quince-7301") || !slices.Contains(c.Redis.Secrets, "medlar-4412") {
		t.Errorf("a Sentinel URL's passwords are not both secrets (%v)", err)
	}
	if _, err := config.Parse("toolbus.json", []byte(`{"redis": {"host": "localhost"}}`)); err == nil {
		t.Error("an object passed for a URL")
	}
}
