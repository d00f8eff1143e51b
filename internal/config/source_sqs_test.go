package config

import "testing"

func TestAQueuesURLTellsItsRegionAndEndpoint(t *testing.T) {
	for host, want := range map[string]SQS{
		"https://sqs.eu-west-1.amazonaws.com":             {Region: "eu-west-1"},
		"https://sqs.us-gov-west-1.amazonaws.com":         {Region: "us-gov-west-1"},
		"https://sqs.cn-north-1.amazonaws.com.cn":         {Region: "cn-north-1"},
		"https://eu-west-1.queue.amazonaws.com":           {Region: "eu-west-1"},
		"https://queue.amazonaws.com":                     {},
		"https://vpce-1.sqs.eu-west-1.vpce.amazonaws.com": {Region: "eu-west-1", Endpoint: "https://vpce-1.sqs.eu-west-1.vpce.amazonaws.com"},
		"http://sqs.us-east-1.localhost:4566":             {Region: "us-east-1", Endpoint: "http://sqs.us-east-1.localhost:4566"},
		"http://queues:9324":                              {Endpoint: "http://queues:9324"},
	} {
		want.QueueURL = host + "/1/q"
		cfg := mustLoad(t, Input{File: write(t, "sources: [{sqs: {queue_url: '"+host+"/1/q/'}}]"), Environ: minimal})
		if got := *cfg.Sources[0].SQS; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	cfg := mustLoad(t, Input{File: write(t, "sources: [{sqs: {queue_url: 'http://queues/1/q'}}]"), Environ: with("AWS_ENDPOINT_URL=http://other")})
	if got := cfg.Sources[0].SQS.Endpoint; got != "" {
		t.Errorf("%s overrides the SDK's variable", got)
	}
}

func TestBadSQSSettings(t *testing.T) {
	const queue = "queue_url: 'https://sqs.eu-west-1.amazonaws.com/1/q'"
	for settings, want := range map[string]string{
		"region: eu-west-1":                             "queue_url must be the queue's URL",
		"queue_url: 'arn:aws:sqs:eu-west-1:1:q'":        "not its name or ARN",
		"queue_url: 'https://u:hunter2@queues/1/q'":     "queue_url must be the queue's URL",
		queue + ", region: us-east-1":                   "but queue_url is in eu-west-1",
		"queue_url: 'http://q/1/q', region: EU (Paris)": "must be a region's code",
		queue + ", endpoint: 'localhost:4566'":          "endpoint must be an http://",
		queue + "}}, {name: b, sqs: {" + queue:          "would share its events",
	} {
		wantProblems(t, Input{File: write(t, "sources: [{sqs: {"+settings+"}}]"), Environ: minimal}, want)
	}
}
