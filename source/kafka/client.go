package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

// retryTimeout leaves time within callTimeout for a last attempt, whose error
// names the cause where a deadline would not.
const retryTimeout = 2 * time.Second

func clientOptions(settings config.Kafka, limits source.Limits) ([]kgo.Opt, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID(settings.ClientID),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(callTimeout - time.Second),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(time.Duration(failures)*100*time.Millisecond, time.Second)
		}),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			if slices.Contains([]kmsg.Key{kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat}, kmsg.Key(key)) {
				return limits.Lease
			}
			return retryTimeout
		}),
		kgo.MetadataMinAge(250 * time.Millisecond),
		// This is how soon a partition that was added is noticed.
		kgo.MetadataMaxAge(limits.Lease),
	}
	secure, err := settings.TLS.Config()
	if secure != nil {
		options = append(options, kgo.DialTLSConfig(secure))
	}
	switch login := settings.SASL; login.Mechanism {
	case config.SASLPlain:
		options = append(options, kgo.SASL(plain.Auth{User: login.Username, Pass: login.Password}.AsMechanism()))
	case config.SASLScramSHA256:
		options = append(options, kgo.SASL(scram.Auth{User: login.Username, Pass: login.Password}.AsSha256Mechanism()))
	case config.SASLScramSHA512:
		options = append(options, kgo.SASL(scram.Auth{User: login.Username, Pass: login.Password}.AsSha512Mechanism()))
	}
	return options, err
}

// client closes without waiting for a broker that does not answer.
type client struct {
	*kgo.Client
	admin  *kadm.Client
	cancel context.CancelFunc
}

func newClient(shared []kgo.Opt, own ...kgo.Opt) (*client, error) {
	ctx, cancel := context.WithCancel(context.Background())
	made, err := kgo.NewClient(slices.Concat(shared, own, []kgo.Opt{kgo.WithContext(ctx)})...)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("set up a Kafka client: %w", err)
	}
	return &client{made, kadm.NewClient(made), cancel}, nil
}

func (c *client) close() {
	c.cancel()
	c.Close()
}
