package pgurl

import (
	"strings"
	"testing"
)

func TestErrorNamesTheCauseAndNotThePassword(t *testing.T) {
	for _, url := range []string{"host=db port=x password = hunter2", "postgres://u:hunter2@db:x/shop", "postgres://db/shop?password=hunter2&port=x"} {
		if _, err := Parse(url); err == nil || !strings.Contains(err.Error(), "port") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
