/* Assembly text to code, through the system's GNU as and ld. */
#ifndef CLI_ASSEMBLE_H
#define CLI_ASSEMBLE_H

#include <ringside/ringside.h>

/*
 * Assembles for RS_LOAD_ADDRESS. The text is Intel or AT&T syntax, with ';' or newlines between statements.
 * The caller frees the bytes, which are NULL after a failure. It starts programs, so it goes before
 * cli_confine.
 */
bool assemble(const char *text, rs_mode mode, uint8_t **bytes, size_t *size, rs_error *error);

#endif
