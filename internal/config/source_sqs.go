package config

// SQS is an Amazon SQS queue.
type SQS struct {
}

func (*SQS) setDefaults() {}

func (s *SQS) check(l *loader, key string, used bool) {}

func (*SQS) reads() string { return "" }
