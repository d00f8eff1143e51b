package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// clockTick is the unit of CPU time in /proc on every Linux.
const clockTick = 10 * time.Millisecond

// Usage is what a system has used so far.
type Usage struct {
	// CPU is that of the server and its stores together.
	CPU time.Duration
	// RSS and PeakRSS are bytes of the server alone, with its workers.
	RSS, PeakRSS int64
	// WAL is the bytes that Postgres has logged; RedisMemory, those that Redis holds.
	WAL, RedisMemory int64
}

// Metered reports whether Usage knows CPU and memory: the server's process must
// be known, and on Linux.
func (s *System) Metered() bool {
	_, err := os.Stat("/proc/self/stat")
	return s.pid != nil && err == nil
}

// Usage reads the system's meters. Those that it lacks stay 0.
func (s *System) Usage(ctx context.Context) (usage Usage, err error) {
	if s.Postgres != nil {
		if err := s.SQL(ctx, "SELECT (pg_current_wal_lsn() - '0/0')::bigint", &usage.WAL); err != nil {
			return usage, err
		}
	}
	if s.Redis != nil {
		info, err := s.Redis.Do("INFO", "memory").Text()
		if err != nil {
			return usage, err
		}
		usage.RedisMemory = numberAfter(info, "used_memory:")
	}
	if !s.Metered() {
		return usage, nil
	}
	return usage, s.readProcesses(&usage)
}

func (s *System) readProcesses(usage *Usage) error {
	server := family(s.pid())
	for _, pid := range server {
		status, err := os.ReadFile(procFile(pid, "status"))
		// A child may have ended since it was listed.
		if err != nil && pid == server[0] {
			return fmt.Errorf("read the server's memory: %w", err)
		}
		usage.RSS += numberAfter(string(status), "VmRSS:") << 10
		usage.PeakRSS += numberAfter(string(status), "VmHWM:") << 10
	}
	if usage.RSS == 0 {
		return errors.New("the server's process has ended")
	}
	usage.CPU = cpuTime(server)
	if s.Postgres != nil {
		usage.CPU += cpuTime(family(s.Postgres.PID()))
	}
	if s.Redis != nil {
		usage.CPU += cpuTime(family(s.Redis.PID()))
	}
	return nil
}

func procFile(pid int, name string) string {
	return filepath.Join("/proc", strconv.Itoa(pid), name)
}

// statFields returns the fields of a process's stat file from its state on, or
// nil if it has just ended.
func statFields(pid int) []string {
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// family returns a process and its children.
func family(parent int) []int {
	pids := []int{parent}
	entries, _ := os.ReadDir("/proc") // Metered has seen that it is there.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if fields := statFields(pid); len(fields) > 1 && fields[1] == strconv.Itoa(parent) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// cpuTime adds up user and system time, with that of children that have ended.
func cpuTime(pids []int) (total time.Duration) {
	const firstTime, afterLastTime = 11, 15
	for _, pid := range pids {
		if fields := statFields(pid); len(fields) >= afterLastTime {
			for _, field := range fields[firstTime:afterLastTime] {
				total += time.Duration(numberAfter(field, "")) * clockTick
			}
		}
	}
	return total
}

func numberAfter(text, label string) (number int64) {
	_, rest, _ := strings.Cut(text, label)
	_, _ = fmt.Sscan(rest, &number) // A missing number is 0.
	return number
}

// MaxFiles returns how many descriptors a process here may have.
func MaxFiles() (int, error) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<30)), err
}
