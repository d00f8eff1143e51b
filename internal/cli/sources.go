package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/biz/translate"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

type sourcesCommand struct {
	Try trySourceCommand `cmd:"" help:"Print the events that a source would make of the message on standard input. Nothing is stored."`
}

type trySourceCommand struct {
	Name    string            `arg:"" help:"The source's name."`
	Key     string            `placeholder:"TEXT" help:"The message's key, which a map sees as $$key."`
	Subject string            `placeholder:"TEXT" help:"Its topic, subject, routing key or table: $$subject."`
	Header  map[string]string `short:"H" mapsep:"none" placeholder:"NAME=VALUE" help:"One of its $$headers. May repeat."`
	settingsFlags
}

func (c trySourceCommand) Run(ctx context.Context, system *System) error {
	cfg, warnings, err := c.load(system, config.ToCall, nil)
	if err != nil {
		return err
	}
	noteWarnings(system, warnings)
	settings, err := c.find(cfg)
	if err != nil {
		return err
	}
	payload, err := readInput(system, "-")
	if err != nil {
		return err
	}
	message := translate.Message{Envelope: inbox.Envelope{Key: c.Key, Subject: c.Subject, Headers: c.Header}, Payload: payload}
	if limit := int(cfg.Limits.RequestBytes); len(payload) > limit {
		message.Err = errs.EventTooLarge.New("the message is %d bytes; the limit is %d bytes", len(payload), limit)
	}
	translator := translate.New(settings, &cfg.Limits, slog.New(slog.NewTextHandler(system.Stderr, nil)))
	defer translator.Close()
	result, err := translator.One(ctx, cmp.Or(cfg.Apps[settings.App], config.NewApp(settings.App)), message)
	if err != nil {
		return err
	}
	return printResult(system, result)
}

func (c trySourceCommand) find(cfg *config.Config) (config.Source, error) {
	var names []string
	for _, source := range cfg.Sources {
		names = append(names, source.Name)
	}
	if i := slices.Index(names, c.Name); i >= 0 {
		return cfg.Sources[i], nil
	}
	if len(names) == 0 {
		return config.Source{}, usagef("no source is set; name the file of settings with --config")
	}
	return config.Source{}, usagef("no source has the name %q; the sources are %s", c.Name, strings.Join(names, ", "))
}

func printResult(system *System, result translate.Result) error {
	for i, each := range result.Events {
		line := jsontext.Value(each.JSON).Clone()
		if err := line.Compact(); err != nil {
			return err
		}
		if err := system.printf("%s", line); err != nil {
			return err
		}
		if each.UnknownFields > 0 {
			system.notef("warning: event %d has %d unknown or misshapen field(s), which a source ignores", i+1, each.UnknownFields)
		}
	}
	if result.Err != nil {
		refusal := failure.Explain(result.Err)
		return fmt.Errorf("the message would be a dead letter (%s): %s", refusal.Kind.Reason, cell(refusal.Message))
	}
	if len(result.Events) == 0 {
		system.notef("No event: the message would be filtered out.")
	}
	return nil
}
