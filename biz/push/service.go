package push

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/breaker"
)

const (
	postTimeout = 10 * time.Second
	// maxReplyBytes bounds a reply's headers, and what is read of its body so that
	// the connection can be used again.
	maxReplyBytes = 64 << 10
	// maxServices bounds what is remembered, since under a wildcard clients choose the origins.
	maxServices = 1000
	// longestSharedPause bounds how long Retry-After holds up a whole service, since it may be meant for one browser.
	longestSharedPause = time.Minute
)

// service is one origin of endpoints.
type service struct {
	origin        string
	authorization authorization
	breaker       breaker.Breaker
}

type services struct {
	mu       sync.Mutex
	byOrigin map[string]*service
}

func (s *services) at(origin string) *service {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byOrigin[origin] == nil {
		if s.byOrigin == nil || len(s.byOrigin) == maxServices {
			s.byOrigin = map[string]*service{}
		}
		s.byOrigin[origin] = &service{origin: origin}
	}
	return s.byOrigin[origin]
}

// newTransport is used without an http.Client, which would follow redirects and quote endpoints in its errors.
func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 2*Workers, Workers
	transport.MaxResponseHeaderBytes = maxReplyBytes
	transport.DisableCompression = true
	// Without pings, a dead HTTP/2 connection would swallow every later push.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: postTimeout, PingTimeout: postTimeout / 2}
	return transport
}

// answer is what came of sending to one subscription.
type answer struct {
	outcome    outcome
	err        error
	retryAfter time.Duration
}

func (s *Sender) send(ctx context.Context, n *notice, to *inbox.Subscription) answer {
	target, err := s.target(to.Endpoint)
	if err != nil {
		return answer{outcome: outcomeNotAllowed, err: fmt.Errorf("the endpoint %w", err)}
	}
	service := s.services.at(originOf(target))
	if wait, cause := service.breaker.Admit(); cause != nil {
		return answer{outcome: outcomePostponed, err: fmt.Errorf("the push service keeps failing: %w", cause), retryAfter: wait}
	}
	request, err := s.request(n, to, target, service)
	if err != nil {
		return answer{outcome: outcomeRefused, err: fmt.Errorf("prepare the message: %w", err)}
	}
	result := s.post(ctx, request)
	switch {
	case result.outcome != outcomeFailed:
		if service.breaker.Succeeded() {
			s.log.Info("a push service is back", "origin", service.origin)
		}
	case ctx.Err() != nil:
		// The caller gave up, which says nothing of the service.
	case service.breaker.Failed(result.err, min(result.retryAfter, longestSharedPause)):
		s.log.Warn("a push service keeps failing, so pushes to it are postponed", "origin", service.origin, "error", result.err)
	}
	return result
}

func (s *Sender) request(n *notice, to *inbox.Subscription, target *url.URL, service *service) (*http.Request, error) {
	body, err := encrypt(n.text, to)
	if err != nil {
		return nil, err
	}
	authorization, err := service.authorization.get(&s.vapid, service.origin)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodPost, service.origin, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL = target
	request.Header.Set("Authorization", authorization)
	request.Header.Set("Content-Encoding", "aes128gcm")
	request.Header.Set("Content-Type", "application/octet-stream")
	request.Header.Set("TTL", strconv.Itoa(int(n.ttl/time.Second)))
	request.Header.Set("User-Agent", "Belfry")
	if n.keyed {
		request.Header.Set("Topic", n.topic(to))
	}
	// This sends no header, but lets net/http repeat a post that met an idle
	// connection just as the other side closed it.
	request.Header["Idempotency-Key"] = nil
	return request, nil
}

func (s *Sender) post(ctx context.Context, request *http.Request) answer {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	origin := originOf(request.URL)
	response, err := s.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return answer{outcome: outcomeFailed, err: fmt.Errorf("%s did not answer: %w", origin, err)}
	}
	defer response.Body.Close()
	// The body may quote the endpoint, so the status is all the answer.
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes)
	return judge(origin, response)
}

func judge(origin string, response *http.Response) answer {
	status := response.StatusCode
	if status/100 == 2 {
		return answer{outcome: outcomeTaken}
	}
	err := fmt.Errorf("%s answered %d", origin, status)
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return answer{outcome: outcomeGone}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return answer{outcome: outcomeRefused, err: fmt.Errorf("%w, as it does if the browser subscribed under another push.private_key", err)}
	case status/100 == 3:
		return answer{outcome: outcomeRefused, err: fmt.Errorf("%w, and redirects are not followed", err)}
	case status/100 == 4 && !asksToRepeat[status]:
		return answer{outcome: outcomeRefused, err: err}
	}
	return answer{outcome: outcomeFailed, err: err, retryAfter: breaker.RetryAfter(response.Header)}
}

// Edge's push service throttles with 406.
var asksToRepeat = map[int]bool{http.StatusNotAcceptable: true, http.StatusRequestTimeout: true, http.StatusTooManyRequests: true}
