//go:build unix

package plugin

import (
	"os/exec"
	"syscall"
)

// shell prepares a command line to run in a process group of its own.
func shell(line string) *exec.Cmd {
	command := exec.Command("/bin/sh", "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

func killGroup(command *exec.Cmd) {
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // All of them may have ended.
}
