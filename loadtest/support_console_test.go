package main

import (
	"context"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/belfry-gateway/belfry/internal/testkit/testbrowser"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// loadedAt is truthy once a view shows all that it has read. It is then the milliseconds since the navigation began.
const loadedAt = `document.querySelector("nav") && document.querySelector("[aria-busy=false]") &&
	!document.querySelector(".loading, [aria-busy=true]") && performance.now()`

// console is a browser that has signed in to a gateway's console.
type console struct {
	tab   context.Context
	store filledStore
}

func signIn(b *testing.B, store filledStore) console {
	c := console{testbrowser.Start(b, 10*time.Minute), store}
	must(b, chromedp.Run(c.tab, chromedp.Navigate(c.address("")),
		chromedp.SendKeys("[name=key]", system.App.APIKey+"\r", chromedp.ByQuery), chromedp.WaitVisible("nav", chromedp.ByQuery)))
	return c
}

func (c console) address(view string) string { return c.store.Gateways[0].URL + "/console/#/" + view }

// load opens a view's address as a new page.
func (c console) load(b *testing.B, v view) time.Duration {
	var milliseconds float64
	var problem string
	must(b, chromedp.Run(c.tab, chromedp.Navigate("about:blank"), chromedp.Navigate(c.address(c.store.subject().Replace(v.address))),
		chromedp.Poll(loadedAt, &milliseconds, chromedp.WithPollingMutation()),
		chromedp.Evaluate(`document.querySelector("[role=alert]")?.textContent ?? ""`, &problem)))
	if problem != "" {
		b.Fatalf("the view shows: %s", problem)
	}
	return time.Duration(milliseconds * float64(time.Millisecond))
}
