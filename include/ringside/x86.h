/* Architectural numbers under the manuals' names. Host C, guest C and assembly all include this. */
#ifndef RINGSIDE_X86_H
#define RINGSIDE_X86_H

#define X86_PAGE_SIZE 4096

#define X86_DE  0
#define X86_DB  1
#define X86_NMI 2
#define X86_BP  3
#define X86_OF  4
#define X86_BR  5
#define X86_UD  6
#define X86_NM  7
#define X86_DF  8
#define X86_TS  10
#define X86_NP  11
#define X86_SS  12
#define X86_GP  13
#define X86_PF  14
#define X86_MF  16
#define X86_AC  17
#define X86_MC  18
#define X86_XM  19

#define X86_EXCEPTIONS 32
#define X86_VECTORS    256

#define X86_FLAG_CF    0x000001
#define X86_FLAG_FIXED 0x000002
#define X86_FLAG_ZF    0x000040
#define X86_FLAG_TF    0x000100
#define X86_FLAG_IF    0x000200
#define X86_FLAG_DF    0x000400
#define X86_FLAG_OF    0x000800
#define X86_FLAG_IOPL  0x003000
#define X86_FLAG_NT    0x004000
#define X86_FLAG_RF    0x010000
#define X86_FLAG_VM    0x020000
#define X86_FLAG_AC    0x040000
#define X86_FLAG_VIF   0x080000
#define X86_FLAG_VIP   0x100000
#define X86_FLAG_ID    0x200000
#define X86_FLAGS_ALL  0x3f7fd5

#define X86_CR0_PE 0x00000001
#define X86_CR0_MP 0x00000002
#define X86_CR0_EM 0x00000004
#define X86_CR0_TS 0x00000008
#define X86_CR0_ET 0x00000010
#define X86_CR0_NE 0x00000020
#define X86_CR0_WP 0x00010000
#define X86_CR0_AM 0x00040000
#define X86_CR0_PG 0x80000000

#define X86_CR4_PVI        0x000002
#define X86_CR4_TSD        0x000004
#define X86_CR4_DE         0x000008
#define X86_CR4_PSE        0x000010
#define X86_CR4_PAE        0x000020
#define X86_CR4_PGE        0x000080
#define X86_CR4_OSFXSR     0x000200
#define X86_CR4_OSXMMEXCPT 0x000400
#define X86_CR4_UMIP       0x000800
#define X86_CR4_FSGSBASE   0x010000
#define X86_CR4_PCIDE      0x020000
#define X86_CR4_OSXSAVE    0x040000
#define X86_CR4_SMEP       0x100000
#define X86_CR4_SMAP       0x200000

#define X86_DR6_HITS    0x000f
#define X86_DR6_BD      0x2000
#define X86_DR6_BS      0x4000
#define X86_DR6_FIXED   0xffff0ff0
#define X86_DR7_ENABLES 0x00ff
#define X86_DR7_FIXED   0x0400
#define X86_DR7_GD      0x2000

#define X86_MSR_SYSENTER_CS    0x174
#define X86_MSR_SYSENTER_ESP   0x175
#define X86_MSR_SYSENTER_EIP   0x176
#define X86_MSR_EFER           0xc0000080
#define X86_MSR_STAR           0xc0000081
#define X86_MSR_LSTAR          0xc0000082
#define X86_MSR_CSTAR          0xc0000083
#define X86_MSR_FMASK          0xc0000084
#define X86_MSR_FS_BASE        0xc0000100
#define X86_MSR_GS_BASE        0xc0000101
#define X86_MSR_KERNEL_GS_BASE 0xc0000102
#define X86_MSR_TSC_AUX        0xc0000103

#define X86_EFER_SCE 0x001
#define X86_EFER_LME 0x100
#define X86_EFER_LMA 0x400
#define X86_EFER_NXE 0x800

#define X86_PTE_P  0x001
#define X86_PTE_W  0x002
#define X86_PTE_U  0x004
#define X86_PTE_A  0x020
#define X86_PTE_D  0x040
#define X86_PTE_PS 0x080
#define X86_PTE_G  0x100
#define X86_PTE_NX 0x8000000000000000

/* The error code of #PF. */
#define X86_PF_PRESENT  0x01
#define X86_PF_WRITE    0x02
#define X86_PF_USER     0x04
#define X86_PF_RESERVED 0x08
#define X86_PF_FETCH    0x10

/* The low bits of an error code that names a selector or a vector. */
#define X86_ERROR_EXT 0x1
#define X86_ERROR_IDT 0x2
#define X86_ERROR_LDT 0x4

/* Bits 55:40 of a descriptor. */
#define X86_SEG_ACCESSED    0x0001
#define X86_SEG_WRITABLE    0x0002 /* data */
#define X86_SEG_READABLE    0x0002 /* code */
#define X86_SEG_EXPAND_DOWN 0x0004 /* data */
#define X86_SEG_CONFORMING  0x0004 /* code */
#define X86_SEG_CODE        0x0008
#define X86_SEG_S           0x0010
#define X86_SEG_TYPE        0x001f /* with S, so that the system types below compare directly */
#define X86_SEG_DPL         0x0060
#define X86_SEG_P           0x0080
#define X86_SEG_L           0x2000
#define X86_SEG_DB          0x4000
#define X86_SEG_G           0x8000

#define X86_TYPE_TSS16            0x1
#define X86_TYPE_LDT              0x2
#define X86_TYPE_CALL_GATE16      0x4
#define X86_TYPE_TASK_GATE        0x5
#define X86_TYPE_INTERRUPT_GATE16 0x6
#define X86_TYPE_TRAP_GATE16      0x7
#define X86_TYPE_TSS              0x9
#define X86_TYPE_CALL_GATE        0xc
#define X86_TYPE_INTERRUPT_GATE   0xe
#define X86_TYPE_TRAP_GATE        0xf
#define X86_TYPE_BUSY             0x2 /* added to a TSS type */

/* Offsets in a 32-bit or 64-bit TSS. */
#define X86_TSS_SP0     0x04
#define X86_TSS_SS0     0x08 /* legacy mode */
#define X86_TSS_IST1    0x24 /* long mode */
#define X86_TSS_IO_BASE 0x66
#define X86_TSS_SIZE    0x68

#define X86_IO_BITMAP_SIZE 8192

#endif
