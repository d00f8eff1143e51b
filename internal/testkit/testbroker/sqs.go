package testbroker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

const (
	sqsBatchEntries = 10
	sqsBatchBytes   = 1 << 20
	// sqsOutage is longer than the SDK's own retries usually last.
	sqsOutage = 3 * time.Second
)

// SQS is the Broker that NewSQS returns.
type SQS struct {
	Client           *sqs.Client
	Endpoint, Region string

	// server and proxy are nil for a user's own endpoint.
	server *testenv.SQS
	proxy  *testenv.FaultProxy
}

// NewSQS starts a stand-in for SQS, unless BELFRY_TEST_SQS_ENDPOINT names an
// endpoint. Credentials and AWS_REGION for that one come from the environment.
func NewSQS() (Broker, error) {
	b := &SQS{Endpoint: os.Getenv("BELFRY_TEST_SQS_ENDPOINT")}
	if err := b.connect(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *SQS) connect() (err error) {
	if b.Endpoint == "" {
		if b.server, err = testenv.NewSQS(); err != nil {
			return err
		}
		if b.proxy, err = testenv.NewProxy(b.server.Addr()); err != nil {
			return err
		}
		b.Endpoint = "http://" + b.proxy.Addr()
	}
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		return err
	}
	b.Region = cmp.Or(os.Getenv("AWS_REGION"), "us-east-1")
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(b.Region), config.WithRetryMaxAttempts(8))
	b.Client = sqs.NewFromConfig(settings, func(o *sqs.Options) { o.BaseEndpoint = &b.Endpoint })
	return err
}

// NewLog makes a FIFO queue, in which a message's key is its group.
func (b *SQS) NewLog(ctx context.Context, _ int) (Log, error) {
	return b.NewQueue(ctx, map[string]string{"FifoQueue": "true"})
}

// NewQueue makes a queue with these attributes.
func (b *SQS) NewQueue(ctx context.Context, attributes map[string]string) (*SQSQueue, error) {
	name, fifo := "belfry-test-"+rand.Text(), attributes["FifoQueue"] == "true"
	if fifo {
		name += ".fifo"
	}
	made, err := b.Client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
	if err != nil {
		return nil, err
	}
	return &SQSQueue{URL: *made.QueueUrl, broker: b, fifo: fifo}, nil
}

// Restart breaks every connection and refuses new ones for a while. That is all
// that a client sees of a restart at SQS, and the stand-in would forget its queues.
func (b *SQS) Restart() error {
	if b.proxy == nil {
		return errors.New("the tests cannot restart the server at BELFRY_TEST_SQS_ENDPOINT")
	}
	b.proxy.Cut()
	time.Sleep(sqsOutage)
	return b.proxy.Restore()
}

// Close is as in Broker.
func (b *SQS) Close() {
	if b.proxy != nil {
		b.proxy.Close()
	}
	if b.server != nil {
		b.server.Close()
	}
}

// SQSQueue is the Log of SQS.
type SQSQueue struct {
	URL    string
	broker *SQS
	fifo   bool
}

// Settings is as in Log.
func (q *SQSQueue) Settings() string {
	return fmt.Sprintf("sqs: {queue_url: %q, region: %s, endpoint: %q}", q.URL, q.broker.Region, q.broker.Endpoint)
}

// Send is as in Log.
func (q *SQSQueue) Send(ctx context.Context, messages ...Message) error {
	for len(messages) > 0 {
		var entries []types.SendMessageBatchRequestEntry
		for size := 0; len(messages) > 0 && len(entries) < sqsBatchEntries; messages = messages[1:] {
			if size += len(messages[0].Body); size > sqsBatchBytes/2 && len(entries) > 0 {
				break
			}
			entries = append(entries, q.entry(len(entries), messages[0]))
		}
		sent, err := q.broker.Client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &q.URL, Entries: entries})
		if err != nil {
			return err
		}
		if len(sent.Failed) > 0 {
			return fmt.Errorf("SQS refused a message: %s", aws.ToString(sent.Failed[0].Message))
		}
	}
	return nil
}

func (q *SQSQueue) entry(index int, message Message) types.SendMessageBatchRequestEntry {
	entry := types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(index)), MessageBody: new(string(message.Body))}
	if q.fifo {
		entry.MessageGroupId, entry.MessageDeduplicationId = new(cmp.Or(message.Key, "none")), new(rand.Text())
	}
	if len(message.Headers) > 0 {
		entry.MessageAttributes = map[string]types.MessageAttributeValue{}
	}
	for name, value := range message.Headers {
		entry.MessageAttributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
	}
	return entry
}

// Close is as in Log.
func (q *SQSQueue) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, _ = q.broker.Client.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: &q.URL}) // A leftover fails no test.
}
