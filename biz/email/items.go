package email

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/mailaddr"
	"github.com/belfry-gateway/belfry/internal/mailtemplate"
	"github.com/belfry-gateway/belfry/internal/zone"
)

// showItems makes a message's items fit for any template: their text has no
// control characters, and their links are safe.
func showItems(message *inbox.Message, app *config.App, site string) []mailtemplate.Item {
	shown := make([]mailtemplate.Item, len(message.Items))
	for i, item := range message.Items {
		var display struct {
			Actor   mailtemplate.Actor
			Actions []mailtemplate.Action
		}
		_ = json.Unmarshal(item.Display, &display) // it is valid or absent
		shown[i] = mailtemplate.Item{
			EventID: item.EventID, Type: item.Type, Topic: item.Topic, Count: item.Count, JSON: item.Data,
			Title: cmp.Or(mailaddr.OneLine(item.Title), item.Type), Body: plainLines(item.Body), URL: safeURL(site, item.URL),
			Category: mailaddr.OneLine(item.Category), CategoryLabel: app.Categories[item.Category].Label,
			Actor: mailtemplate.Actor{Name: mailaddr.OneLine(display.Actor.Name), AvatarURL: safeURL(site, display.Actor.AvatarURL)},
			Time:  item.CreatedAt.In(zone.Named(message.TimeZone)),
		}
		for _, action := range display.Actions {
			action.Label, action.URL = mailaddr.OneLine(action.Label), safeURL(site, action.URL)
			if action.URL != "" && item.Chosen == "" {
				shown[i].Actions = append(shown[i].Actions, action)
			}
		}
	}
	return shown
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func plainLines(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, lineEnds.Replace(text)))
}

// A browser takes a % that starts no escape as it is, but package url does not.
var percentSigns = regexp.MustCompile(`%([[:xdigit:]]{2})?`)

// safeURL resolves a link as a page of the site would. It returns "" unless the result is http or https.
func safeURL(site, reference string) string {
	if reference = strings.TrimSpace(reference); reference == "" {
		return ""
	}
	base, err := url.Parse(strings.TrimSuffix(site, "/") + "/")
	if err != nil {
		return ""
	}
	resolved, err := base.Parse(percentSigns.ReplaceAllStringFunc(reference, func(found string) string {
		if found == "%" {
			return "%25"
		}
		return found
	}))
	if err != nil || resolved.Scheme != "http" && resolved.Scheme != "https" || resolved.Host == "" {
		return ""
	}
	// A space would end the link in the text part.
	return strings.ReplaceAll(resolved.String(), " ", "%20")
}
