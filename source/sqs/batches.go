package sqs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const batchAttempts = 3

// batchCall acts on up to perCall messages, whose ids in the request are their
// indexes. It can succeed as a whole and fail for some.
type batchCall func(ctx context.Context, receipts []string) ([]types.BatchResultErrorEntry, error)

func (q *queue) delete(ctx context.Context, receipts []string) ([]types.BatchResultErrorEntry, error) {
	request := &awssqs.DeleteMessageBatchInput{QueueUrl: &q.url}
	for i, receipt := range receipts {
		request.Entries = append(request.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &receipt})
	}
	reply, err := q.client.DeleteMessageBatch(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply.Failed, nil
}

func (q *queue) hideFor(seconds int32) batchCall {
	return func(ctx context.Context, receipts []string) ([]types.BatchResultErrorEntry, error) {
		request := &awssqs.ChangeMessageVisibilityBatchInput{QueueUrl: &q.url}
		for i, receipt := range receipts {
			request.Entries = append(request.Entries, types.ChangeMessageVisibilityBatchRequestEntry{
				Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &receipt, VisibilityTimeout: seconds,
			})
		}
		reply, err := q.client.ChangeMessageVisibilityBatch(ctx, request)
		if err != nil {
			return nil, err
		}
		return reply.Failed, nil
	}
}

// inBatches returns the errors of the receipts for which the call failed.
func (q *queue) inBatches(ctx context.Context, receipts []string, call batchCall) map[string]error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var (
		mu    sync.Mutex
		calls sync.WaitGroup
	)
	failures, slots := failAll(receipts, errPanicked), make(chan struct{}, maxCalls)
	for batch := range slices.Chunk(receipts, perCall) {
		slots <- struct{}{}
		calls.Go(func() {
			defer routine.Recover(q.log, "sqs")
			defer func() { <-slots }()
			failed := persist(ctx, batch, call)
			mu.Lock()
			defer mu.Unlock()
			for _, receipt := range batch {
				delete(failures, receipt)
			}
			maps.Copy(failures, failed)
		})
	}
	calls.Wait()
	return failures
}

// persist repeats a call for the messages with which SQS itself had trouble. The
// SDK repeats only calls that fail as a whole.
func persist(ctx context.Context, receipts []string, call batchCall) map[string]error {
	failures := map[string]error{}
	for attempt := 1; len(receipts) > 0; attempt++ {
		failed, err := call(ctx, receipts)
		if err != nil {
			maps.Copy(failures, failAll(receipts, err))
			break
		}
		var again []string
		for _, entry := range failed {
			i, err := strconv.Atoi(aws.ToString(entry.Id))
			switch {
			case err != nil || i < 0 || i >= len(receipts):
				maps.Copy(failures, failAll(receipts, entryError(entry)))
			case entry.SenderFault || attempt == batchAttempts:
				failures[receipts[i]] = entryError(entry)
			default:
				again = append(again, receipts[i])
			}
		}
		if receipts = again; len(again) > 0 {
			routine.Sleep(ctx, retryPause/batchAttempts)
		}
	}
	return failures
}

func entryError(entry types.BatchResultErrorEntry) error {
	code := aws.ToString(entry.Code)
	// SQS calls a receipt that has expired, or has been held for 12 hours, an invalid parameter.
	if code == "ReceiptHandleIsInvalid" || code == "InvalidParameterValue" || strings.HasSuffix(code, "MessageNotInflight") {
		return fmt.Errorf("%w: %s", source.ErrTaken, code)
	}
	return fmt.Errorf("%s: %s", code, aws.ToString(entry.Message))
}

func failAll(receipts []string, err error) map[string]error {
	failures := make(map[string]error, len(receipts))
	for _, receipt := range receipts {
		failures[receipt] = err
	}
	return failures
}
