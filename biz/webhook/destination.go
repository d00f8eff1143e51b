package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/breaker"
	"github.com/belfry-gateway/belfry/internal/config"
)

// maxReplyBytes bounds a reply's headers, and what is read of its body so that
// the connection can be used again.
const maxReplyBytes = 64 << 10

// destination is one app's endpoint.
type destination struct {
	url     string
	signers atomic.Pointer[[]*standardwebhooks.Webhook]
	client  *http.Client
	slots   chan struct{}
	breaker breaker.Breaker
}

func newDestination(cfg config.Webhook) (*destination, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = inbox.WebhookWorkers
	transport.MaxResponseHeaderBytes = maxReplyBytes
	transport.DisableCompression = true
	// Without pings, a dead HTTP/2 connection would swallow every later post.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: postTimeout, PingTimeout: postTimeout / 2}
	d := &destination{url: cfg.URL, slots: make(chan struct{}, inbox.WebhookWorkers), client: &http.Client{
		Transport:     transport,
		Timeout:       postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	signers, err := newSigners(cfg.Secrets)
	d.signers.Store(&signers)
	return d, err
}

func newSigners(secrets []string) (signers []*standardwebhooks.Webhook, err error) {
	if len(secrets) == 0 {
		return nil, errors.New("a URL needs a secret")
	}
	for i, secret := range secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, fmt.Errorf("secrets[%d]: %w", i, err)
		}
		signers = append(signers, signer)
	}
	return signers, nil
}

func (d *destination) post(ctx context.Context, hook *inbox.Message) (status int, retryAfter time.Duration, err error) {
	request, err := d.request(ctx, hook)
	if err != nil {
		return 0, 0, withoutURL(err)
	}
	response, err := d.client.Do(request)
	if err != nil {
		return 0, 0, withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes) // the status is the answer
	return response.StatusCode, breaker.RetryAfter(response.Header), nil
}

func (d *destination) request(ctx context.Context, hook *inbox.Message) (*http.Request, error) {
	body := encode(hook)
	// Each attempt is signed afresh, because receivers refuse an old timestamp.
	now := time.Now()
	signers := *d.signers.Load()
	signatures := make([]string, len(signers))
	for i, signer := range signers {
		signature, err := signer.Sign(hook.ID, now, body)
		if err != nil {
			return nil, err
		}
		signatures[i] = signature
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Belfry")
	request.Header.Set(standardwebhooks.HeaderWebhookID, hook.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	if hook.Traceparent != "" {
		request.Header.Set("traceparent", hook.Traceparent)
	}
	if hook.Tracestate != "" {
		request.Header.Set("tracestate", hook.Tracestate)
	}
	// This sends no header, but lets net/http repeat a post that met an idle
	// connection just as the other side closed it.
	request.Header["Idempotency-Key"] = nil
	return request, nil
}

// withoutURL drops the URL from an error, since its path or query may be a secret.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
