package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"regexp"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/internal/mailaddr"
	"github.com/belfry-gateway/belfry/internal/mailtemplate"
)

// stage is a part of an SMTP exchange.
type stage string

const (
	stageConnection stage = "connecting and logging in"
	stageSender     stage = "naming the sender"
	stageRecipient  stage = "naming the recipient"
	stageContent    stage = "sending the content"
)

// blame says what a failure means for the letter and for those after it.
type blame int

const (
	// blameServer would meet any letter. It is tried again, and counts towards the breaker.
	blameServer blame = iota
	// blameCircumstances is tried again, while other letters go on.
	blameCircumstances
	// blameLetter is permanent.
	blameLetter
)

const (
	codeClosing       = 421
	codeLoginRequired = 530
	// refusedPause spaces the trials with a wrong password, lest the account be locked.
	refusedPause       = time.Minute
	maxReplyCharacters = 200
)

var (
	errNeedsUTF8 = errors.New("the address is not ASCII, and the server lacks SMTPUTF8")
	errTimeout   = errors.New("the server did not answer in time")

	// The status codes are RFC 3463's.
	statusCode    = regexp.MustCompile(`^[45]\.\d{1,3}\.\d{1,3}\b`)
	mailboxStatus = regexp.MustCompile(`^5\.(1\.([0-6]|10)|2\.\d+)\b`)
	// Many servers hold back their objections to the sender until they have a recipient, and 5.4.5 is a sending quota.
	aboutSender = regexp.MustCompile(`(?i)^5\.4\.5\b|\brelay|\bsender\b|\bauthenticat`)
	addresses   = regexp.MustCompile(`\S*@\S*`)
)

// failure is an attempt that sent nothing, or of which that is not known.
type failure struct {
	stage stage
	cause error
	// reply is nil unless the server refused.
	reply *textproto.Error
}

// fail returns nil for no error.
func fail(ctx context.Context, at stage, err error) *failure {
	if err == nil {
		return nil
	}
	reply, refused := errors.AsType[*textproto.Error](err)
	if network, ok := errors.AsType[net.Error](err); !refused && (ctx.Err() != nil || ok && network.Timeout()) {
		err = errTimeout
	}
	return &failure{stage: at, cause: err, reply: reply}
}

func (f *failure) ofAnyLetter() bool { return f.stage == stageConnection || f.stage == stageSender }

func (f *failure) refusesSender() bool {
	return !mailboxStatus.MatchString(f.reply.Msg) && aboutSender.MatchString(addresses.ReplaceAllString(f.reply.Msg, ""))
}

func (f *failure) blame() blame {
	switch {
	case errors.Is(f.cause, errNeedsUTF8):
		return blameLetter
	case f.reply == nil || f.ofAnyLetter() || f.reply.Code == codeClosing || f.reply.Code == codeLoginRequired:
		return blameServer
	case f.reply.Code/100 != 5 || f.refusesSender():
		return blameCircumstances
	}
	return blameLetter
}

// pause is how long an open breaker should wait for its next trial, if longer than usual.
func (f *failure) pause() time.Duration {
	if f.stage == stageConnection && f.reply != nil && f.reply.Code/100 == 5 {
		return refusedPause
	}
	return 0
}

// Error has only the codes of a reply to a recipient or to content, since its words may quote either.
func (f *failure) Error() string {
	if f.reply == nil {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](f.cause); untrusted {
			return fmt.Sprintf("%s: %v; email.ca_file adds an authority", f.stage, f.cause)
		}
		return fmt.Sprintf("%s: %v", f.stage, f.cause)
	}
	detail := statusCode.FindString(f.reply.Msg)
	if f.ofAnyLetter() {
		detail = mailtemplate.Cut(maxReplyCharacters, mailaddr.OneLine(f.reply.Msg))
	} else if f.refusesSender() {
		detail += " (it will not relay for this sender)"
	}
	return strings.TrimSpace(fmt.Sprintf("%s: the mail server answered %d %s", f.stage, f.reply.Code, strings.TrimSpace(detail)))
}
