# shellcheck shell=sh
# vmm run at a terminal, which script(1) provides.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# Waits for a byte on the serial port, and exits with it.
read_one='66bafd03 ec a801 74fb 66baf803 ec e6f4'
escape=$(printf '\033')
export TERM=xterm SHELL=/bin/sh
unset NO_COLOR

# Runs a command with job control, and types a line at it.
at_terminal() {
    echo "set -m; $1" >job.sh
    { echo '*'; sleep 1; } | timeout 30 script -qec 'sh job.sh' /dev/null
}

check 'what is typed reaches the guest'
run at_terminal "vmm --code '$read_one'"
status_is 42

check 'a background job neither stops nor takes what is typed'
run at_terminal "vmm --timeout=0.5 --code '$read_one' & wait \$!; echo status \$?; read -r line; echo \"left \$line\""
stdout_has 'status 124'
stdout_has 'left *'

check 'a trace is coloured there, but not under NO_COLOR or in a file'
run at_terminal 'vmm --trace --code cd80'
stdout_has "${escape}[1mentry"
run at_terminal 'NO_COLOR=1 vmm --trace --code 0f0b'
stdout_lacks "$escape"
run vmm --trace --code 0f0b
stderr_lacks "$escape"

finish
