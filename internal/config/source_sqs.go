package config

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	awsRegionPattern = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	// A queue's host is sqs.REGION.…, vpce-….sqs.REGION.… or, of old, REGION.queue.….
	sqsHostPattern = regexp.MustCompile(`(?:^|\.)sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.|^([a-z]+(?:-[a-z]+)+-\d+)\.queue\.`)
	awsHostPattern = regexp.MustCompile(`\.(amazonaws\.(com|com\.cn|eu)|api\.aws)$`)
)

// SQS is an Amazon SQS queue. After Load, an empty Region or Endpoint is one
// that QueueURL does not tell, and that the SDK is to find.
type SQS struct {
	QueueURL string `yaml:"queue_url"`
	Region   string `yaml:"region"`
	Endpoint string `yaml:"endpoint"`
}

func (*SQS) setDefaults() {}

func (s *SQS) check(l *loader, key string, _ bool) {
	if _, ok := parseSQSURL(s.Endpoint); s.Endpoint != "" && !ok {
		l.fail(key+".endpoint", "must be an http:// or https:// URL without credentials, as in http://localhost:4566")
	}
	if s.Region != "" && !awsRegionPattern.MatchString(s.Region) {
		l.fail(key+".region", "must be a region's code, as in eu-west-1")
	}
	queue, ok := parseSQSURL(s.QueueURL)
	if !ok || strings.Trim(queue.Path, "/") == "" {
		l.fail(key+".queue_url", "must be the queue's URL, not its name or ARN, as in https://sqs.eu-west-1.amazonaws.com/123456789012/events")
		return
	}
	s.QueueURL = strings.TrimSuffix(s.QueueURL, "/")
	host := strings.ToLower(queue.Hostname())
	atAWS := awsHostPattern.MatchString(host)
	if match := sqsHostPattern.FindStringSubmatch(host); match != nil {
		if region := match[1] + match[2]; s.Region == "" {
			s.Region = region
		} else if s.Region != region && atAWS {
			l.fail(key+".region", "is %s, but queue_url is in %s", s.Region, region)
		}
	}
	// The SDK ignores the host of a queue's URL, and would ask AWS for a queue that is elsewhere.
	if s.Endpoint == "" && (!atAWS || strings.Contains(host, ".vpce.")) && l.environment["AWS_ENDPOINT_URL"]+l.environment["AWS_ENDPOINT_URL_SQS"] == "" {
		s.Endpoint = queue.Scheme + "://" + queue.Host
	}
}

func parseSQSURL(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "" && !strings.Contains(text, "@")
}

func (s *SQS) reads() string { return s.QueueURL }
