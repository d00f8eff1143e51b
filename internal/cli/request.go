package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// refusal is an error that trying again would not mend.
type refusal struct{ error }

func post(ctx context.Context, url, credential string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	reply, err := open(ctx, http.MethodPost, url, credential, body)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Close() }()
	return io.ReadAll(reply)
}

func open(ctx context.Context, method, url, credential string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.Replace(url, "//v1/", "/v1/", 1), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+credential)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return reply.Body, nil
	}
	defer func() { _ = reply.Body.Close() }()
	var envelope struct{ Error struct{ Message string } }
	// A proxy's reply has no envelope, and then the status says all there is.
	_ = json.NewDecoder(reply.Body).Decode(&envelope)
	err = fmt.Errorf("%s (HTTP %d)", cmp.Or(envelope.Error.Message, http.StatusText(reply.StatusCode)), reply.StatusCode)
	if reply.StatusCode < http.StatusInternalServerError && reply.StatusCode != http.StatusTooManyRequests {
		err = refusal{err}
	}
	return nil, err
}
