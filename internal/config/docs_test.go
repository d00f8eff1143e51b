package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func readManual(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(manual)
}

func TestManualHasEverySetting(t *testing.T) {
	manual, cfg := readManual(t), Default()
	cfg.Apps[DefaultApp] = NewApp(DefaultApp)
	for _, setting := range cfg.Settings() {
		variable, value := "", ""
		for _, v := range variables {
			if v.key == setting.Key {
				variable = "`" + v.name + "` "
			}
		}
		if setting.Value != "" {
			value = "`" + setting.Value + "` "
		}
		row := "| `" + strings.TrimPrefix(setting.Key, defaultAppKey) + "` | " + variable + "| " + value + "|"
		if !strings.Contains(manual, row) {
			t.Errorf("no row starts with: %s", row)
		}
	}
}

func TestManualsExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readManual(t), -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no example")
	}
	for _, example := range examples {
		mustLoad(t, Input{File: write(t, example[1]), Environ: []string{
			"DATABASE_URL=postgres://db/belfry", "SHOP_API_KEY=a", "SHOP_JWT_SECRET=b", "ADMIN_API_KEY=c",
		}})
	}
}
