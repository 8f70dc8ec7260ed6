/* A confined process can neither rename nor remove, so a child that never runs a guest does one or the other.
 */
#include "cli/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A byte means that the draft is complete. The end of the stream means that it never will be. */
static _Noreturn void keep(int socket, const char *draft, const char *path)
{
    sigset_t all;
    char complete = 0;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setpgid(0, 0);
    int failure = read(socket, &complete, 1) != 1 ? ECANCELED : rename(draft, path) != 0 ? errno : 0;
    if (failure)
        unlink(draft);
    _exit(write(socket, &failure, sizeof failure) < 0);
}

static bool start_keeper(whole_file *file, const char *draft, const char *path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t child = fork();
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0)
        keep(ends[1], draft, path);
    file->keeper = ends[0];
    return child > 0;
}

bool whole_file_open(whole_file *file, const char *path, rs_error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    char *target = exists ? realpath(path, NULL) : NULL, *draft = NULL;
    *file = (whole_file){.path = path, .keeper = -1};
    if (exists && !S_ISREG(old.st_mode)) {
        file->out = fopen(path, "we");
    } else if ((!exists || access(path, W_OK) == 0) &&
               asprintf(&draft, "%s.%d.part", target ? target : path, getpid()) > 0 &&
               start_keeper(file, draft, target ? target : path)) {
        file->out = fopen(draft, "wxe");
        if (file->out && exists)
            fchmod(fileno(file->out), old.st_mode & ACCESSPERMS);
    }
    if (!file->out)
        rs_fail(error, "cannot write %s: %s", path, strerror(errno));
    if (!file->out && file->keeper >= 0)
        close(file->keeper);
    free(target);
    free(draft);
    return file->out != NULL;
}

/* Returns an errno, or 0 if the file is in place. */
static int finish(whole_file *file, int failure)
{
    int answer = EIO;
    if (fclose(file->out) != 0 && !failure)
        failure = errno;
    file->out = NULL;
    if (file->keeper < 0)
        return failure;
    if (!failure)
        send(file->keeper, "", 1, MSG_NOSIGNAL);
    shutdown(file->keeper, SHUT_WR);
    TEMP_FAILURE_RETRY(read(file->keeper, &answer, sizeof answer));
    close(file->keeper);
    return failure ? failure : answer;
}

bool whole_file_commit(whole_file *file, int failure, rs_error *error)
{
    failure = finish(file, failure);
    return !failure || rs_fail(error, "cannot write %s: %s", file->path, strerror(failure));
}

void whole_file_close(whole_file *file)
{
    if (file->out)
        finish(file, ECANCELED);
}
