package sqs

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/belfry-gateway/belfry/source"
)

const (
	// perCall is the most messages that SQS takes or gives in one call.
	perCall = 10
	// maxCalls is the most calls of one kind that are under way at once.
	maxCalls = 8
	// pollTime is short because Release waits for it.
	pollTime         = 2 * time.Second
	maxPositionBytes = 48
)

var errPanicked = errors.New("the call panicked")

// receive adds one call's messages to waiting. While calls come back full, more run side by side.
func (r *reader) receive(ctx context.Context) {
	var messages []types.Message
	err := errPanicked
	defer func() { r.received(messages, err) }()

	request := &awssqs.ReceiveMessageInput{
		QueueUrl: &r.url, MaxNumberOfMessages: int32(min(perCall, r.limits.BatchEntries)),
		VisibilityTimeout: r.leaseSeconds(), WaitTimeSeconds: int32(pollTime / time.Second),
		MessageAttributeNames:       []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	}
	if r.fifo {
		// If the reply is lost, the SDK's next attempt gets the same messages.
		request.ReceiveRequestAttemptId = aws.String(rand.Text())
	}
	ctx, cancel := context.WithTimeout(ctx, pollTime+callTimeout)
	defer cancel()
	reply, err := r.client.ReceiveMessage(ctx, request)
	if err == nil {
		messages = reply.Messages
	}
}

func (r *reader) received(messages []types.Message, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open--; err != nil && r.err == nil {
		r.err = fmt.Errorf("receive from %s: %w", r.name, err)
	}
	now, size := time.Now(), 1
	for _, m := range messages {
		entry, sentAt := r.entry(m), now
		if millis, err := strconv.ParseInt(m.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64); err == nil {
			sentAt = time.UnixMilli(millis)
		}
		r.held[entry.Receipt] = &message{sentAt: sentAt, visibleAt: now.Add(r.limits.Lease)}
		r.waiting, size = append(r.waiting, entry), size+weigh(entry)
	}
	if len(messages) < perCall {
		r.width = max(1, r.width-1)
	} else {
		r.width = max(1, min(r.width+1, maxCalls, r.limits.BatchEntries/perCall, r.limits.BatchBytes/size))
	}
	select {
	case r.answered <- struct{}{}:
	default:
	}
}

func (r *reader) awaitReceives(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollTime+time.Second)
	defer cancel()
	for ctx.Err() == nil {
		r.mu.Lock()
		open := r.open
		r.mu.Unlock()
		if open == 0 {
			return
		}
		select {
		case <-r.answered:
		case <-ctx.Done():
		}
	}
}

func (q *queue) entry(m types.Message) source.Entry {
	id := aws.ToString(m.MessageId)
	receives, _ := strconv.Atoi(m.Attributes[string(types.MessageSystemAttributeNameApproximateReceiveCount)]) // 0 if absent
	entry := source.Entry{
		Position: id[:min(len(id), maxPositionBytes)], Scope: id[min(len(id), maxPositionBytes):], Receipt: aws.ToString(m.ReceiptHandle),
		Key: m.Attributes[string(types.MessageSystemAttributeNameMessageGroupId)], Subject: q.name, Redelivered: receives > 1,
	}
	entry.SetPayload([]byte(aws.ToString(m.Body)), q.limits)
	if len(m.MessageAttributes) > 0 {
		entry.Headers = make(map[string]string, len(m.MessageAttributes))
	}
	for name, value := range m.MessageAttributes {
		entry.Headers[name] = aws.ToString(value.StringValue) + base64.StdEncoding.EncodeToString(value.BinaryValue)
	}
	return entry
}

func weigh(entry source.Entry) int {
	size := len(entry.Payload)
	for name, value := range entry.Headers {
		size += len(name) + len(value)
	}
	return size
}
