package config

import (
	"os"
	"regexp"
	"slices"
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
	cfg.Apps[DefaultApp].Categories = map[string]Category{"<name>": {}}
	source := NewSource()
	source.Kafka, source.NATS, source.AMQP, source.SQS, source.CDC = &Kafka{}, &NATS{}, &AMQP{}, &SQS{}, &CDC{}
	for _, section := range source.brokers() {
		section.setDefaults()
	}
	cfg.Sources = []Source{source}
	named := append(slices.Clone(variables), variable{streamsVariable, "sources[0].stream"}, variable{outboxVariable, "sources[0].outbox_url"})
	for _, setting := range cfg.Settings() {
		variable, value := "", ""
		for _, v := range named {
			if v.key == setting.Key {
				variable = "`" + v.name + "` "
			}
		}
		if setting.Value != "" {
			value = "`" + setting.Value + "` "
		}
		key := strings.NewReplacer(defaultAppKey, "", "sources[0].", "").Replace(setting.Key)
		key = regexp.MustCompile(`^\w+\.tls\.`).ReplaceAllString(key, "<kind>.tls.")
		row := "| `" + key + "` | " + variable + "| " + value + "|"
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
