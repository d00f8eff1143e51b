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
	must(b, chromedp.Do(c.tab, chromedp.Navigate(c.address("")),
		chromedp.SendKeys(chromedp.CSS("[name=key]"), system.App.APIKey+"\r"), chromedp.WaitVisible(chromedp.CSS("nav"))))
	return c
}

func (c console) address(view string) string { return c.store.Gateways[0].URL + "/console/#/" + view }

// load opens a view's address as a new page.
func (c console) load(b *testing.B, v view) time.Duration {
	must(b, chromedp.Do(c.tab, chromedp.Navigate("about:blank"), chromedp.Navigate(c.address(c.store.subject().Replace(v.address)))))
	milliseconds, err := chromedp.Run(c.tab, chromedp.Poll[float64](loadedAt, chromedp.WithPollingInterval(2*time.Millisecond)))
	must(b, err)
	problem, err := chromedp.Run(c.tab, chromedp.Evaluate[string](`document.querySelector("[role=alert]")?.textContent ?? ""`))
	must(b, err)
	if problem != "" {
		b.Fatalf("the view shows: %s", problem)
	}
	return time.Duration(milliseconds * float64(time.Millisecond))
}
