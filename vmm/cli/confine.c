/* Installs a filter that was compiled when vmm was built: compiling one takes longer than a small guest runs.
 */
#include "cli/confine.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const struct sock_fprog confine_programs[CONFINEMENTS];

bool cli_confine(confinement level, rs_error *error)
{
    /* Without SPEC_ALLOW, older kernels slow the process with mitigations that would distort every timing. */
    unsigned flags =
        SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &confine_programs[level]) == 0)
        return true;
    return rs_fail(error, "cannot install the seccomp filter, and no guest is run without it: %s",
                   strerror(errno));
}
