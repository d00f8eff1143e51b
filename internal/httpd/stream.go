package httpd

import (
	"bufio"
	"errors"
	"io"
	"net/http/httputil"

	"github.com/cloudwego/hertz/pkg/app"
	"github.com/cloudwego/hertz/pkg/protocol/http1/resp"
)

// ErrCutOff marks the failure of a reply that had begun, so that no other can be sent.
var ErrCutOff = errors.New("the reply was cut off")

// Stream sends the response's headers, and as its body what produce writes, holding
// little of it at a time. If produce fails before anything was sent, its error comes
// back as it is. Later, the error is an ErrCutOff too, and the connection closes
// without the body's proper end.
func Stream(c *app.RequestContext, produce func(io.Writer) error) error {
	reply := &streamedReply{c: c}
	buffered := bufio.NewWriterSize(reply, writeChunk)
	var err error
	if !c.IsHead() {
		err = produce(buffered)
	}
	if err != nil && reply.body == nil {
		return err
	}
	if err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = reply.end()
	}
	if err != nil {
		reply.failure = errors.Join(ErrCutOff, err)
	}
	return reply.failure
}

// streamedReply takes the response from Hertz with its first write.
type streamedReply struct {
	c *app.RequestContext
	// body is nil until the headers have been sent.
	body    io.Writer
	failure error
}

func (r *streamedReply) Write(p []byte) (int, error) {
	if r.body == nil {
		if err := r.begin(); err != nil {
			return 0, err
		}
	}
	return r.body.Write(p)
}

func (r *streamedReply) begin() error {
	const untilClosed = -2
	r.c.Response.HijackWriter(sentReply{&r.failure})
	header := &r.c.Response.Header
	if r.body = r.c.GetConn(); r.c.Request.Header.IsHTTP11() {
		header.SetContentLength(chunked)
		r.body = httputil.NewChunkedWriter(r.body)
	} else {
		header.SetContentLength(untilClosed)
		header.Del("Transfer-Encoding") // Hertz adds "identity", which nginx and Go refuse.
	}
	if err := resp.WriteHeader(header, r.c.GetWriter()); err != nil {
		return err
	}
	return r.c.GetWriter().Flush()
}

func (r *streamedReply) end() error {
	if _, err := r.Write(nil); err != nil {
		return err
	}
	if !r.c.Request.Header.IsHTTP11() || r.c.IsHead() {
		return nil
	}
	const lastChunk = "0\r\n\r\n"
	_, err := io.WriteString(r.c.GetConn(), lastChunk)
	return err
}

// sentReply has Hertz write nothing more, and leave the connection after a failure.
type sentReply struct{ failure *error }

func (sentReply) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
func (sentReply) Flush() error              { return nil }
func (r sentReply) Finalize() error         { return *r.failure }
