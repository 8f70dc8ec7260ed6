/* The page's style sheet, as a string. */
	.section .rodata
	.globl page_style
	.hidden page_style
page_style:
	.incbin "report/page.css"
	.byte 0

	.section .note.GNU-stack, "", @progbits
