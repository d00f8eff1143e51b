// Package origin compares the Origin header of browsers with what is allowed.
package origin

import (
	"errors"
	"net"
	"strconv"
	"strings"
)

// Any is the pattern that matches every origin.
const Any = "*"

// Pattern is a set of origins, written scheme://host[:port]. The host may start
// with "*." for its subdomains at any depth, and the port may be "*".
type Pattern struct {
	scheme, host, port string
}

// Parse reads a pattern. The error continues a sentence that starts with it.
func Parse(text string) (Pattern, error) {
	if text == Any {
		return Pattern{host: Any}, nil
	}
	pattern, ok := split(strings.TrimSuffix(text, "/"))
	if !ok {
		return Pattern{}, errors.New("must be a scheme and a host without a path, as in https://app.example.com")
	}
	if !isHost(strings.TrimPrefix(pattern.host, "*.")) {
		return Pattern{}, errors.New("must have an ASCII host, with * only as its first label, as in https://*.example.com")
	}
	if pattern.port != Any && !isPort(pattern.port) {
		return Pattern{}, errors.New("must have a port from 1 to 65535, or * for any")
	}
	return pattern, nil
}

// Matches reports whether the value of an Origin header is in the set.
func (p Pattern) Matches(header string) bool {
	if p.host == Any {
		return true
	}
	given, ok := split(header)
	if !ok || !isHost(given.host) || !isPort(given.port) || given.scheme != p.scheme {
		return false
	}
	if p.port != Any && p.port != given.port {
		return false
	}
	if suffix, wild := strings.CutPrefix(p.host, "*"); wild {
		return len(given.host) > len(suffix) && strings.HasSuffix(given.host, suffix)
	}
	return given.host == p.host
}

// Same reports whether an Origin header has the host and port of a Host header.
// The scheme is not compared, since a proxy may have ended TLS.
func Same(header, host string) bool {
	given, ok := split(header)
	if !ok {
		return false
	}
	own, ok := split(given.scheme + "://" + host)
	return ok && own == given
}

// split lowers the case and drops the scheme's default port.
func split(text string) (Pattern, bool) {
	scheme, host, ok := strings.Cut(strings.ToLower(text), "://")
	if !ok || !isHost(scheme) || host == "" || strings.ContainsAny(host, "/?#@\\") {
		return Pattern{}, false
	}
	port := ""
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host, port = host[:colon], host[colon+1:]
	}
	if scheme == "http" && port == "80" || scheme == "https" && port == "443" {
		port = ""
	}
	return Pattern{scheme: scheme, host: host, port: port}, true
}

func isHost(host string) bool {
	if address, bracketed := strings.CutPrefix(host, "["); bracketed {
		address, closed := strings.CutSuffix(address, "]")
		return closed && net.ParseIP(address) != nil
	}
	for _, r := range host {
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-' && r != '_' {
			return false
		}
	}
	return host != ""
}

func isPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}
