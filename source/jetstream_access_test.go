package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

// newGuardedNATS has one message, "1", which the producer sent with its options.
func newGuardedNATS(t *testing.T, configuration string, producer nats.Option) *natsStream {
	s := &natsStream{server: testenv.StartNATS(t, configuration)}
	s.connect(t, producer)
	s.create(t, jetstream.LimitsPolicy)
	s.add(t, "1")
	return s
}

// login opens the source with something before the URL's host, and more settings.
func (s *natsStream) login(t *testing.T, prefix, settings string) *brokerSource {
	return openBroker(t, fmt.Sprintf("nats: {url: '%s%s', stream: EVENTS, %s}", prefix, s.server.Addr(), settings), roomy)
}

func expectRefusal(t *testing.T, opened *brokerSource, cause string) {
	t.Helper()
	_, err := opened.Acquire(t.Context())
	if expectFailure(t, err, cause); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret is shown: %v", err)
	}
}

func TestJetStreamPasswordAndRights(t *testing.T) {
	t.Parallel()
	s := newGuardedNATS(t, `authorization {users: [
		{user: admin, password: secret}
		{user: mute, password: secret, permissions: {publish: {deny: ">"}}}
		{user: belfry, password: "s/cret", permissions: {subscribe: "_INBOX.>", publish: [
			"$JS.API.INFO", "$JS.API.STREAM.INFO.EVENTS", "$JS.API.STREAM.MSG.GET.EVENTS", "$JS.API.CONSUMER.*.EVENTS.>",
			"$JS.API.CONSUMER.MSG.NEXT.EVENTS.*", "$JS.ACK.>",
			"$JS.API.STREAM.*.KV_belfry_leases", "$JS.API.DIRECT.GET.KV_belfry_leases.>", "$KV.belfry_leases.>"]}}
	]}`, nats.UserInfo("admin", "secret"))
	expectRefusal(t, s.login(t, "nats://belfry:hunter2@", ""), "Authorization Violation")

	opened := s.login(t, "nats://belfry:s%2Fcret@", "")
	reader := acquire(t, opened)
	expect(t, reader, "1")
	must(t, reader.Release(t.Context()))
	reader = acquire(t, opened)
	s.add(t, "2")
	must(t, reader.Ack(t.Context(), expect(t, reader, "1", "2")))
	expectBacklog(t, reader, 0)

	expectRefusal(t, s.login(t, "nats://mute:secret@", ""), `Permissions Violation for Publish to "$JS.API.STREAM.INFO.EVENTS"`)
}

func TestJetStreamToken(t *testing.T) {
	t.Parallel()
	s := newGuardedNATS(t, `authorization {token: secret}`, nats.Token("secret"))
	expectRefusal(t, s.login(t, "nats://hunter2@", ""), "Authorization Violation")
	closedPort, err := testenv.FreePort()
	must(t, err)
	expect(t, acquire(t, s.login(t, fmt.Sprintf("nats://secret@127.0.0.1:%d, secret@", closedPort), "")), "1")
}

func TestJetStreamTLS(t *testing.T) {
	t.Parallel()
	authority, err := testenv.NewCertificate(t.TempDir())
	must(t, err)
	certFile, keyFile, err := authority.IssueClient(t.TempDir(), "belfry")
	must(t, err)
	s := newGuardedNATS(t, fmt.Sprintf("tls {cert_file: %[1]q, ca_file: %[1]q, key_file: %[2]q, verify: true, timeout: 30}", authority.CertFile, authority.KeyFile),
		func(options *nats.Options) error {
			options.TLSConfig = authority.ClientConfig()
			return nats.ClientCert(certFile, keyFile)(options)
		})
	expectRefusal(t, s.login(t, "tls://", ""), "unknown authority")
	expectRefusal(t, s.login(t, "tls://", fmt.Sprintf("tls: {ca_file: %q}", authority.CertFile)), "connect to NATS")
	expect(t, acquire(t, s.login(t, "nats://", fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q}", authority.CertFile, certFile, keyFile))), "1")

	expectRefusal(t, newNATSStream(t, jetstream.LimitsPolicy, "").login(t, "nats://", "tls: true"), "secure connection not available")
}

func TestJetStreamCredentialsFile(t *testing.T) {
	t.Parallel()
	newKey := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		must(t, err)
		public, err := pair.PublicKey()
		must(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, issuer nkeys.KeyPair) string {
		token, err := claims.Encode(issuer)
		must(t, err)
		return token
	}
	operator, operatorID := newKey(nkeys.PrefixByteOperator)
	account, accountID := newKey(nkeys.PrefixByteAccount)
	_, systemID := newKey(nkeys.PrefixByteAccount)
	user, userID := newKey(nkeys.PrefixByteUser)
	accountClaims := jwt.NewAccountClaims(accountID)
	accountClaims.Limits.DiskStorage = jwt.NoLimit
	seed, err := user.Seed()
	must(t, err)
	credentials, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	must(t, err)
	file := filepath.Join(t.TempDir(), "belfry.creds")
	must(t, os.WriteFile(file, credentials, 0o600))

	s := newGuardedNATS(t, fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), accountID, sign(accountClaims, operator)),
		nats.UserCredentials(file))
	expectRefusal(t, s.login(t, "nats://", ""), "Authorization Violation")
	expect(t, acquire(t, s.login(t, "nats://", fmt.Sprintf("credentials_file: %q", file))), "1")
}
