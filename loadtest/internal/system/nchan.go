package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/belfry-gateway/belfry/loadtest/internal/crowd"
)

// One worker is Nchan's cheapest case: no message crosses processes, and no shared
// page is counted twice. It checks no token and stores only in memory.
const nchanConfig = `load_module %[1]q;
daemon off;
pid nginx.pid;
error_log stderr warn;
worker_processes 1;
worker_rlimit_nofile %[3]d;
events { worker_connections %[3]d; multi_accept on; }
http {
  access_log off;
  keepalive_requests 100000000;
  client_body_buffer_size 128k;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  nchan_shared_memory_size 2g;
  server {
    listen %[2]s backlog=65535;
    nchan_channel_id $arg_id;
    nchan_message_buffer_length %[4]d;
    nchan_message_timeout 1h;
    location = /health { return 204; }
    location = /pub { nchan_publisher; }
    location = /sub {
      nchan_subscriber;
      nchan_subscriber_first_message oldest;
      nchan_websocket_ping_interval 25;
      nchan_eventsource_ping_interval 25;
    }
  }
}
`

// maxNchanConnections bounds the table that nginx allocates at its start.
const maxNchanConnections = 100_000

// StartNchan starts nginx with the Nchan module.
func StartNchan(nginx, module string) (*System, error) {
	s := &System{Name: Nchan, Protocol: nchanProtocol{}}
	return assemble(s, func() error {
		return s.startPeer(func(dir, address string) ([]string, error) {
			files, err := MaxFiles()
			if err != nil {
				return nil, err
			}
			file := filepath.Join(dir, "nginx.conf")
			config := fmt.Appendf(nil, nchanConfig, module, address, min(files, maxNchanConnections), historySize)
			return []string{nginx, "-p", dir, "-e", "stderr", "-c", file}, os.WriteFile(file, config, 0o600)
		})
	})
}

// nchanProtocol resumes from the oldest message kept. Scenarios reconnect only
// clients that have had no event, so that is the same as a position, and a wrong
// use would show as repeats.
type nchanProtocol struct{}

func (nchanProtocol) Subscribe(s crowd.Subscription) crowd.Opening {
	return crowd.Opening{Target: "/sub?id=" + strconv.Itoa(channelUser(s)), Silent: true}
}

func (nchanProtocol) Read([]byte, *crowd.Position) crowd.Signal { return crowd.Nothing }

func (nchanProtocol) Header() string { return "" }

// AppendPublish takes one event, since Nchan has no batches.
func (nchanProtocol) AppendPublish(dst []byte, events []crowd.Event) (body []byte, path string) {
	return append(dst, events[0].Payload...), "/pub?id=" + strconv.Itoa(events[0].User)
}

func (nchanProtocol) Accepted([]byte) bool { return true }
