package testpush

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"regexp"
	"slices"
	"time"
)

var (
	vapidHeader = regexp.MustCompile(`^vapid t=(([\w-]+)\.([\w-]+))\.([\w-]{86}), ?k=([\w-]{87})$`)
	ttlHeader   = regexp.MustCompile(`^\d+$`)
	topicHeader = regexp.MustCompile(`^[\w-]{0,32}$`)
	subjectURI  = regexp.MustCompile(`^(mailto:[^:\s]+@|https://)\S+$`)
)

// checkRequest holds a request to RFC 8030, and returns the sender's key.
func checkRequest(request *http.Request, size int, origin string) (string, error) {
	switch header := request.Header; {
	case request.Method != http.MethodPost || size > 4096:
		return "", fmt.Errorf("it is a %s of %d bytes", request.Method, size)
	case header.Get("Content-Encoding") != "aes128gcm", !ttlHeader.MatchString(header.Get("TTL")), !topicHeader.MatchString(header.Get("Topic")):
		return "", fmt.Errorf("its encoding, TTL or topic is wrong in %v", header)
	}
	return checkToken(request.Header.Get("Authorization"), origin)
}

// checkToken verifies as RFC 8292 asks.
func checkToken(authorization, origin string) (senderKey string, err error) {
	parts := vapidHeader.FindStringSubmatch(authorization)
	if parts == nil {
		return "", fmt.Errorf("%q is not a VAPID header", authorization)
	}
	decode := func(part int) []byte {
		decoded, decodeErr := encoding.DecodeString(parts[part])
		err = errors.Join(err, decodeErr)
		return decoded
	}
	var token struct {
		Alg, Aud, Sub string
		Exp           int64
	}
	head, claims, signature, point := decode(2), decode(3), decode(4), decode(5)
	key, keyErr := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if err := errors.Join(err, keyErr, json.Unmarshal(head, &token), json.Unmarshal(claims, &token)); err != nil {
		return "", err
	}
	digest, life := sha256.Sum256([]byte(parts[1])), time.Until(time.Unix(token.Exp, 0))
	if !ecdsa.Verify(key, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])) {
		return "", errors.New("the token's signature is wrong")
	}
	if token.Alg != "ES256" || token.Aud != origin || !subjectURI.MatchString(token.Sub) || life <= 0 || life > 24*time.Hour {
		return "", fmt.Errorf("the token has %+v", token)
	}
	return parts[5], nil
}

// decrypt follows the steps of RFC 8291, section 3.4.
func (b *Browser) decrypt(body []byte) ([]byte, error) {
	const headerBytes = 86
	if len(body) < headerBytes || body[20] != 65 || int(binary.BigEndian.Uint32(body[16:])) < len(body)-headerBytes {
		return nil, errors.New("the body is not one record")
	}
	sender, err := ecdh.P256().NewPublicKey(body[21:headerBytes])
	if err != nil {
		return nil, err
	}
	shared, err := b.Key.ECDH(sender)
	if err != nil {
		return nil, err
	}
	info := slices.Concat([]byte("WebPush: info\x00"), b.Key.PublicKey().Bytes(), sender.Bytes(), []byte{1})
	secret := mac(body[:16], mac(mac(b.Auth[:], shared), info))
	block, err := aes.NewCipher(mac(secret, []byte("Content-Encoding: aes128gcm\x00\x01"))[:16])
	if err != nil {
		return nil, err
	}
	opener, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	padded, err := opener.Open(nil, mac(secret, []byte("Content-Encoding: nonce\x00\x01"))[:12], body[headerBytes:], nil)
	text, delimited := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{2})
	if err == nil && !delimited {
		err = errors.New("the record has no delimiter")
	}
	return text, err
}

func mac(key, text []byte) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write(text)
	return hash.Sum(nil)
}
