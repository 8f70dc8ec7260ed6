# shellcheck shell=sh
# Fault reports, corrected and raw. Expected values are written from the manuals.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

for options in --vendor=intel --vendor=amd --raw; do
    check "$options: UD2 with an empty IDT names that #UD, each failed delivery, the registers and the code"
    run vmm $options --code 'b82a000000 6a00 6a00 0f011c24 0f0b 90'
    status_is 134
    stderr_has 'triple fault from #UD'
    stderr_has 'ud2 (0f 0b) at 0x10000d, CPL 0, 64-bit mode'
    stderr_has 'first fault  #UD, vector 6'
    stderr_has 'delivering #UD raised #GP(0x33): IDT vector 0x6'
    stderr_has 'delivering #GP raised #GP(0x6b)'
    stderr_has 'delivering #DF raised #GP(0x43)'
    stderr_has 'past the limit of the IDT'
    stderr_has 'IDT at 0, limit 0;'
    stderr_has 'rax=0x2a '
    stderr_has 'rip=0x10000d '
    assert [ "$(sed -n '/^  code/,$s/.*  //p' "$ERR" | tr '\n' ';')" = 'mov eax, 0x2a;push 0x00;push 0x00;lidt [rsp];ud2;nop;' ]
    stderr_has '=> 0x10000d'

    check "$options: a page fault is decoded, and the registers are those of the fault and not of the handler"
    run vmm $options --cpl=3 --code '6a07 89042510000000'
    status_is 139
    stderr_has '#PF(0x7), vector 14: user write at 0x10, page present'
    stderr_has 'CPL 3 may not touch a supervisor page'
    for register in rip=0x100002 rsp=0x3fffff8 cs=0x33 ss=0x2b cr2=0x10; do stderr_has "$register "; done
    stderr_has 'stack        0x7'

    check "$options: a jump outside RAM and an emulation failure are put into words"
    run vmm $options --mode=legacy --code 'b800000008 ffd0'
    status_is 125
    stderr_has 'jumped outside RAM'
    stderr_has 'none could be fetched at 0x8000000'
    stderr_has 'stack        0x100007'
    run vmm $options --code 'b80000d0fe 660ffe00'
    status_is 125
    stderr_has 'emulate'
    stderr_has 'paddd xmm0, [rax] (66 0f fe 00) at 0x100005'
    stderr_has 'rax=0xfed00000'
done

check '32-bit code gets 32-bit registers, and an error code names its selector'
run vmm --mode=legacy --code 'b8f8000000 8ed8'
status_is 139
stderr_has '#GP(0xf8), vector 13: GDT selector 0xf8'
stderr_has 'eax=0xf8 '
stderr_has 'eip=0x100005 '
stderr_lacks 'r8='

check 'symbols name the instruction, the code and the return address'
run vmm --vendor=amd --timeout=100 "$GUESTS/debug_target.elf"
status_is 134
stderr_has '<lose_the_idt+0x8>, CPL 0'
assert grep -qE '=> 0x[0-9a-f]+  lose_the_idt\+0x8 +0f 0b +ud2' "$ERR"
stderr_has '<main+0x'

check 'a run that ends well has no such report'
run vmm --code cd80
stderr_lacks registers

finish
