package testenv

import (
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Kafka is kfake, franz-go's stand-in for a Kafka cluster, with three brokers.
// It runs in this process and keeps its data on disk.
type Kafka struct {
	dir     string
	addrs   []string
	options []kfake.Opt

	mu      sync.Mutex
	cluster *kfake.Cluster
}

// StartKafka returns a cluster of the test's own.
func StartKafka(t TB, options ...kfake.Opt) *Kafka {
	t.Helper()
	server, err := NewKafka(options...)
	return owned(t, server, err)
}

// NewKafka starts a cluster that allows sessions as short as tests need them.
func NewKafka(options ...kfake.Opt) (*Kafka, error) {
	k, ports := &Kafka{}, make([]int, 3)
	var err error
	for i := range ports {
		if ports[i], err = FreePort(); err != nil {
			return nil, err
		}
		k.addrs = append(k.addrs, loopback(ports[i]))
	}
	if k.dir, err = os.MkdirTemp("", "belfry-kafka-"); err != nil {
		return nil, err
	}
	k.options = append([]kfake.Opt{kfake.Ports(ports...), kfake.DataDir(k.dir), kfake.GroupMinSessionTimeout(time.Second)}, options...)
	if err := k.Start(); err != nil {
		_ = os.RemoveAll(k.dir) // a leftover temporary directory fails no test
		return nil, err
	}
	return k, nil
}

// Addrs returns each broker's host and port.
func (k *Kafka) Addrs() []string { return k.addrs }

// Cluster is for faults and administration. Each Start makes a new one.
func (k *Kafka) Cluster() *kfake.Cluster {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.cluster
}

// Start starts a stopped cluster on the same ports and data.
func (k *Kafka) Start() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	cluster, err := kfake.NewCluster(k.options...)
	if err == nil {
		k.cluster = cluster
	}
	return err
}

// Stop shuts every broker down.
func (k *Kafka) Stop() { k.Cluster().Close() }

// Close ends the cluster and removes its data. It is safe to repeat.
func (k *Kafka) Close() {
	k.Stop()
	_ = os.RemoveAll(k.dir) // a leftover temporary directory fails no test
}
