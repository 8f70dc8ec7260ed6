/* Offsets in the code that runs in the shelter. Assembly includes this too. */
#ifndef PERSONA_SHELTER_CODE_H
#define PERSONA_SHELTER_CODE_H

#define SHELTER_PORT 0xf9

#define SHELTER_STUB_SIZE 4     /* the stub of vector n is at n times this */
#define SHELTER_WAIT      0x400 /* sleeps until an interrupt comes */
#define SHELTER_POLL      0x410 /* takes an interrupt if one is waiting; its second byte starts an instruction */
#define SHELTER_SYSCALL   0x418
#define SHELTER_CODE_SIZE 0x420

#endif
