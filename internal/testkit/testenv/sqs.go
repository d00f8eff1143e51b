package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// SQS is fauxqs, a stand-in for Amazon SQS that keeps its queues in memory.
// BELFRY_TEST_FAUXQS_DIR selects another copy of the fauxqs directory beside this file.
type SQS struct{ *process }

// NewSQS starts a server. It also gives this process and its children dummy AWS
// credentials in place of their own, so that no SDK looks for any elsewhere.
func NewSQS() (*SQS, error) {
	script, err := findFauxqs()
	if err != nil {
		return nil, err
	}
	path, err := findBinary("node", "BELFRY_TEST_NODE_BIN")
	if err != nil {
		return nil, err
	}
	base, err := newProcess(path, false)
	if err != nil {
		return nil, err
	}
	base.args, base.probe = []string{script, strconv.Itoa(base.port)}, base.accepts
	if err := errors.Join(useDummyAWSAccount(), base.Start()); err != nil {
		base.Close()
		return nil, err
	}
	return &SQS{base}, nil
}

func findFauxqs() (string, error) {
	dir := os.Getenv("BELFRY_TEST_FAUXQS_DIR")
	if dir == "" {
		root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/belfry-gateway/belfry").Output()
		if err != nil {
			return "", fmt.Errorf("find the checkout: %w", err)
		}
		dir = filepath.Join(strings.TrimSpace(string(root)), "internal/testkit/testenv/fauxqs")
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules/fauxqs")); err != nil {
		return "", fmt.Errorf("fauxqs is not installed: run `make tools`: %w", err)
	}
	return filepath.Abs(filepath.Join(dir, "server.js"))
}

func useDummyAWSAccount() error {
	var err error
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_SESSION_TOKEN": "",
		"AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": "",
		"AWS_EC2_METADATA_DISABLED": "true",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
