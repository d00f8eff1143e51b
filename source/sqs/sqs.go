// Package sqs reads an Amazon SQS queue. Every replica has a reader, whose lease
// is the visibility timeout of the messages that it holds.
//
// A FIFO queue gives out no more of a group while one of its messages is in
// flight, and a message is deleted only after it and those before it are stored.
// So whatever a reader is given follows on what is stored, and what it still holds
// after a freeze is either next or a repeat.
package sqs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go/logging"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

const (
	callTimeout = 5 * time.Second
	// acquireTimeout outlasts the SDK's search for credentials, so that its error is the one shown.
	acquireTimeout = 15 * time.Second
	// retryPause keeps the SDK's attempts within callTimeout.
	retryPause = 300 * time.Millisecond
)

type queue struct {
	client    *awssqs.Client
	url, name string
	fifo      bool
	limits    source.Limits
	log       *slog.Logger
}

// New takes its credentials from the SDK's chain, at the first Acquire.
func New(settings config.SQS, limits source.Limits, log *slog.Logger) (source.Source, error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	shared, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(settings.Region), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("load the AWS SDK's settings: %w", err)
	}
	if shared.Region == "" {
		return nil, errors.New("queue_url names no region: set sqs.region or AWS_REGION")
	}
	client := awssqs.NewFromConfig(shared, func(options *awssqs.Options) {
		options.Retryer = retry.AddWithMaxBackoffDelay(options.Retryer, retryPause)
		if settings.Endpoint != "" {
			options.BaseEndpoint = aws.String(settings.Endpoint)
		}
	})
	name := path.Base(settings.QueueURL)
	return &queue{client: client, url: settings.QueueURL, name: name, fifo: strings.HasSuffix(name, ".fifo"), limits: limits, log: log}, nil
}

// Acquire never returns ErrTaken, since SQS shares messages out among readers.
func (q *queue) Acquire(ctx context.Context) (source.Reader, error) {
	ctx, cancel := context.WithTimeout(ctx, acquireTimeout)
	defer cancel()
	if _, err := q.length(ctx); err != nil {
		return nil, err
	}
	return newReader(q), nil
}

// length includes the messages that any reader holds.
func (q *queue) length(ctx context.Context) (total int64, err error) {
	names := []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
	}
	reply, err := q.client.GetQueueAttributes(ctx, &awssqs.GetQueueAttributesInput{QueueUrl: &q.url, AttributeNames: names})
	if err != nil {
		return 0, fmt.Errorf("look at the queue %s: %w", q.name, err)
	}
	for _, name := range names {
		count, _ := strconv.ParseInt(reply.Attributes[string(name)], 10, 64) // An estimate may lack a part.
		total += count
	}
	return total, nil
}

func (q *queue) leaseSeconds() int32 { return int32((q.limits.Lease + time.Second - 1) / time.Second) }

// Close has nothing to do: the SDK closes connections once they are idle.
func (q *queue) Close() error { return nil }
