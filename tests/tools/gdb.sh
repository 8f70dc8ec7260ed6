# shellcheck shell=sh disable=SC2016 # gdb's variables
# Drives the real gdb.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

target=$GUESTS/debug_target.elf

# Starts vmm with these arguments, and sets $guest and $port.
serve() {
    rm -f verdict
    vmm --gdb=0 "$@" >console 2>verdict &
    guest=$! port='' tries=0
    while [ -z "$port" ] && [ $((tries += 1)) -lt 400 ]; do
        sleep 0.05
        port=$(sed -n 's/.*target remote 127.0.0.1://p' verdict)
    done
}

# debug STATUS SYMBOLS COMMAND...: runs gdb, after which vmm must end with that status.
debug() {
    expected=$1 symbols=$2
    shift 2
    for line in "target remote 127.0.0.1:$port" "$@"; do printf '%s\n' "$line"; done >commands
    run timeout 60 gdb -q -nx -batch -iex 'set debuginfod enabled off' ${symbols:+"$symbols"} -x commands
    [ "$status" -eq 0 ] || kill "$guest" 2>/dev/null
    ended=0
    wait "$guest" || ended=$?
    assert [ "$ended" -eq "$expected" ]
}

check 'break on a symbol, step over SYSCALL into its handler, read registers, continue to the end'
serve --vendor=intel "$target"
debug 7 "$target" 'break *make_syscall' continue 'printf "before %x\n", $cs' stepi 'info symbol $pc' \
    'printf "after %x\n", $cs' 'info symbol $rcx' 'info symbol $lstar' continue
status_is 0
stdout_has 'Breakpoint 1, make_syscall ()'
stdout_has 'before 33'
stdout_has 'syscall_entry in section .text'
stdout_has 'after 10'
stdout_has 'make_syscall + 2 in section'
stdout_has 'exited with code 07'
assert [ "$(cat console)" = called ]

check 'hardware breakpoints, watchpoints, and changes to memory'
serve --vendor=intel "$target"
debug 26 "$target" 'hbreak main' continue 'watch calls' continue 'info symbol $pc' delete 'set var calls = 20' continue
stdout_has 'Breakpoint 1, main ()'
stdout_has 'New value = 1'
stdout_has 'syscall_entry + 6'

check 'registers can be changed, and a breakpoint does not show in the code'
serve --asm 'nop; nop; add al, [0x100001]; out 0xf4, al'
debug 149 '' 'break *0x100009' 'break *0x100001' 'set $rax = 5' 'set $xmm3.v4_int32[1] = 77' continue continue \
    'print $xmm3.v4_int32' continue
stdout_has '{0, 77, 0, 0}'

check 'corrections hold, and an unhandled fault stops at its instruction with its signal'
for how in continue 'stepi 2'; do
    serve --vendor=amd --cpl=3 --asm 'nop; sysenter'
    debug 132 '' "$how" 'printf "%lx %x %lx\n", $pc, $cs, $sp' continue
    stderr_has 'AMD runs SYSENTER in legacy mode only'
    stdout_has 'Program received signal SIGILL'
    stdout_has '100001 33 4000000'
    stdout_has 'terminated with signal SIGILL'
done

check 'a fault can be mended and retried'
serve --cpl=3 --asm 'mov eax, 84; div ecx; out 0xf4, al'
debug 42 '' continue 'set $rcx = 2' 'signal 0'
stdout_has 'received signal SIGFPE'

check 'a triple fault stops at its first fault'
serve --vendor=amd "$target"
debug 134 "$target" continue 'info symbol $pc' 'print $idt_limit' continue
stdout_has 'received signal SIGILL'
stdout_has 'lose_the_idt + 8'
stdout_has 'terminated with signal SIGABRT'
assert grep -q 'triple fault from #UD' verdict

check '32-bit code gets 32-bit registers, unless told otherwise'
serve --mode=legacy --asm 'inc eax; inc eax; out 0xf4, al'
debug 2 '' stepi 'x/i $pc' 'info registers eip' continue
stdout_has 'inc    %eax'
stdout_has 'eip            0x100001'
serve --mode=compat --gdb-arch=x86-64 --code 90
debug 0 '' 'info registers r15' continue
stdout_has 'r15 '

check 'Ctrl-C stops an endless loop, and kill ends it'
serve --timeout=0 --asm 'out 0xe9, al; jmp $'
debug 137 '' 'shell (while [ ! -s console ]; do sleep 0.1; done; kill -INT $PPID) &' continue 'print/x $pc' kill
stdout_has 'received signal SIGINT'
stdout_has '0x100002'

check 'the timeout counts only while the guest runs'
serve --timeout=0.5 --asm 'nop; mov al, 3; out 0xf4, al'
debug 3 '' stepi 'shell sleep 1' continue
serve --timeout=0.2 --asm 'jmp $'
debug 124 '' continue continue
stdout_has 'received signal SIGXCPU'

check 'the guest goes on when gdb detaches or goes away'
for how in detach disconnect; do
    serve --vendor=intel "$target"
    debug 7 "$target" 'break main' continue 'break syscall_entry' $how
done

check 'a signal ends vmm while gdb holds the guest'
serve --code ebfe
debug 143 '' "shell kill $guest; sleep 0.5"

check 'it listens on loopback only, and says so when the port is taken'
serve --code 90
assert grep -q " 0100007F:$(printf %04X "$port") 00000000:0000 0A " /proc/net/tcp
run vmm --gdb="$port" --code 90
is_refused '--gdb=0 picks a free port'
debug 0 '' continue
run vmm --gdb=0.0.0.0:1234 --code 90
is_refused 'loopback'
run vmm --gdb=0 --raw --code 90
is_refused 'drop --raw'

finish
