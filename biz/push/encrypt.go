package push

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
)

// A body is one record of RFC 8188: a header, the text, a delimiter and AES-GCM's tag.
const (
	// maxBodyBytes is the size that every push service must take.
	maxBodyBytes = 4096
	saltBytes    = 16
	headerBytes  = saltBytes + 4 + 1 + len(inbox.Subscription{}.PublicKey)
	lastRecord   = 2
	maxTextBytes = maxBodyBytes - headerBytes - 1 - 16
)

// encrypt makes text readable by one browser alone, as RFC 8291 specifies.
func encrypt(text []byte, to *inbox.Subscription) ([]byte, error) {
	own, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	var salt [saltBytes]byte
	_, _ = rand.Read(salt[:]) // It never fails.
	return encryptWith(text, to, own, salt[:])
}

func encryptWith(text []byte, to *inbox.Subscription, own *ecdh.PrivateKey, salt []byte) ([]byte, error) {
	browser, err := ecdh.P256().NewPublicKey(to.PublicKey[:])
	if err != nil {
		return nil, err
	}
	shared, err := own.ECDH(browser)
	if err != nil {
		return nil, err
	}
	ownPublic := own.PublicKey().Bytes()
	secret, secretErr := hkdf.Key(sha256.New, shared, to.Auth[:], "WebPush: info\x00"+string(to.PublicKey[:])+string(ownPublic), 32)
	key, keyErr := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16)
	nonce, nonceErr := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)
	block, blockErr := aes.NewCipher(key)
	if err := errors.Join(secretErr, keyErr, nonceErr, blockErr); err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	header := slices.Concat(salt, binary.BigEndian.AppendUint32(nil, maxBodyBytes), []byte{byte(len(ownPublic))}, ownPublic)
	return sealer.Seal(header, nonce, slices.Concat(text, []byte{lastRecord}), nil), nil
}
