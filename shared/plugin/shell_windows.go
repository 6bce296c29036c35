package plugin

import (
	"os/exec"
	"strconv"
	"syscall"
)

// shell prepares a command line to run as it would if it were typed.
func shell(line string) *exec.Cmd {
	command := exec.Command("cmd.exe")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + line + `"`}
	return command
}

func killGroup(command *exec.Cmd) {
	if command.ProcessState == nil {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid)).Run() // It may have ended.
	}
}
