/* A file is drafted in its final folder, unnamed where O_TMPFILE allows, so that it vanishes with the
 * process. The commit links it under a hidden name and renames that, as only rename replaces atomically. */
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/types.h"

enum { MAX_LINKS = 40, NEW_FILE_MODE = 0666, PERMISSION_BITS = 0777 };

struct sp_output {
    const char *label;        /* for messages */
    const char *obstacle;     /* what errno leaves unsaid, or NULL */
    int fd;                   /* -1 until a named draft is first written */
    int folder;               /* where the file belongs; -1 when it is written in place */
    char name[PATH_MAX];      /* within the folder */
    char draft[32];           /* the hidden name */
    atomic_bool draft_exists; /* under that name */
};

/* The static functions below return whether they succeeded, and leave the cause in errno. */

static sp_status outcome(const sp_output *output, bool succeeded, sp_error *error)
{
    if (succeeded)
        return SP_OK;
    sp_fail(error, SP_WRITE_ERROR, "cannot write %s: %s", output->label, strerror(errno));
    if (output->obstacle)
        sp_elaborate(error, output->obstacle);
    return SP_WRITE_ERROR;
}

static bool fail_with(int code)
{
    errno = code;
    return false;
}

static void close_folder(sp_output *output)
{
    if (output->folder >= 0)
        close(output->folder);
    output->folder = -1;
}

/* Sets folder and name to those of a path, which is relative to the present folder, if any. */
static bool move_to(sp_output *output, const char *path)
{
    if (strlen(path) >= PATH_MAX)
        return fail_with(ENAMETOOLONG);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!*name)
        return fail_with(slash ? EISDIR : ENOENT);
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s.", (int)(name - path), path);
    int folder = openat(output->folder < 0 ? AT_FDCWD : output->folder, parent, O_PATH | O_CLOEXEC);
    if (folder < 0)
        return false;
    close_folder(output);
    output->folder = folder;
    snprintf(output->name, sizeof output->name, "%s", name);
    return true;
}

static bool is_in_proc(const sp_output *output)
{
    struct statfs system;
    return fstatfs(output->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Follows symbolic links, dangling ones too, but not those of /proc, which stand for open descriptors. */
static bool resolve(sp_output *output, const char *path)
{
    char target[PATH_MAX];
    for (int links = 0; links < MAX_LINKS; links++, path = target) {
        if (!move_to(output, path))
            return false;
        if (is_in_proc(output))
            return true;
        ssize_t length = readlinkat(output->folder, output->name, target, sizeof target - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT; /* not a link, or not there yet */
        target[length] = '\0';
    }
    return fail_with(ELOOP);
}

/* A duplicate shares its position with whatever else writes to the descriptor. */
static bool share_descriptor(sp_output *output, int fd)
{
    output->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return output->fd >= 0 && ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY || fail_with(EBADF));
}

/* The descriptor of this process that the resolved path stands for, or -1. */
static int own_descriptor(const sp_output *output)
{
    struct stat folder, own;
    char *end = NULL;
    long fd = strtol(output->name, &end, 10);
    bool is_own = !*end && fd <= INT_MAX && fstat(output->folder, &folder) == 0 &&
                  stat("/proc/self/fd", &own) == 0 && folder.st_dev == own.st_dev &&
                  folder.st_ino == own.st_ino;
    return is_own ? (int)fd : -1;
}

static bool open_in_place(sp_output *output)
{
    int own = own_descriptor(output);
    if (own < 0)
        output->fd = openat(output->folder, output->name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    else if (!share_descriptor(output, own))
        return false;
    if (output->fd < 0)
        return false;
    close_folder(output);
    return true;
}

/* Gives the draft the earlier file's owner and permissions, as far as this user and file system allow. */
static void inherit_permissions(const sp_output *output)
{
    struct stat earlier;
    if (fstatat(output->folder, output->name, &earlier, 0) != 0)
        return;
    bool same_group = fchown(output->fd, earlier.st_uid, earlier.st_gid) == 0 ||
                      fchown(output->fd, (uid_t)-1, earlier.st_gid) == 0;
    mode_t mode = earlier.st_mode & PERMISSION_BITS;
    /* Another group gets no more than everyone has. */
    fchmod(output->fd, same_group ? mode : (mode & ~S_IRWXG) | (mode & S_IRWXO) << 3);
}

static bool create_named_draft(sp_output *output)
{
    atomic_store(&output->draft_exists, true); /* first, so that no signal finds it made but unknown */
    output->fd =
        openat(output->folder, output->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
    atomic_store(&output->draft_exists, output->fd >= 0);
    if (output->fd >= 0)
        inherit_permissions(output);
    return output->fd >= 0;
}

static bool close_file(sp_output *output)
{
    int fd = output->fd;
    output->fd = -1;
    return fd < 0 || close(fd) == 0;
}

static void discard(sp_output *output)
{
    close_file(output);
    sp_output_abandon(output);
    atomic_store(&output->draft_exists, false);
}

static bool open_draft(sp_output *output)
{
    uint64_t unique = sp_hash(sp_hash((uint64_t)(1e9 * sp_now()) ^ (uintptr_t)output) ^ (uint64_t)getpid());
    snprintf(output->draft, sizeof output->draft, ".spsolve-%016" PRIx64, unique);
    if (access("/proc/self/fd", X_OK) == 0) /* the only way to name the file later, without privileges */
        output->fd = openat(output->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (output->fd >= 0)
        return true;
    /* Only a trial: a named draft should not lie around while the caller computes. */
    if (!create_named_draft(output))
        return false;
    discard(output);
    return true;
}

static bool has_attribute(const sp_output *output, const char *name, uint64_t attribute)
{
    struct statx file;
    return statx(output->folder, name, AT_EMPTY_PATH, 0, &file) == 0 && (file.stx_attributes & attribute);
}

/* What rename will ask of the folder and of an earlier file, beyond what drafting there asks. */
static bool may_rename(sp_output *output, bool exists)
{
    if (has_attribute(output, "", STATX_ATTR_APPEND)) {
        output->obstacle = "its folder is append-only";
        return fail_with(EPERM);
    }
    if (!exists)
        return true;
    /* Renaming would replace a write-protected file too. */
    if (faccessat(output->folder, output->name, W_OK, AT_EACCESS) != 0)
        return false;
    if (has_attribute(output, output->name, STATX_ATTR_MOUNT_ROOT)) {
        output->obstacle = "a file that is a mount point cannot be replaced, so mount its folder instead";
        return fail_with(EBUSY);
    }
    /* rmdir cannot remove a file, but Linux makes the checks that it shares with rename before it says so.
     * They involve capabilities and user namespaces, which we could only imitate. */
    if (unlinkat(output->folder, output->name, AT_REMOVEDIR) == 0 || errno != EPERM)
        return true;
    output->obstacle = "the file is append-only, or is another user's in a sticky folder";
    return false;
}

static bool open_path(sp_output *output, const char *path)
{
    struct stat earlier;
    bool exists = stat(path, &earlier) == 0; /* also fails on a link that the kernel refuses to follow */
    if ((!exists && errno != ENOENT) || !resolve(output, path))
        return false;
    if (is_in_proc(output) || (exists && !S_ISREG(earlier.st_mode)))
        return open_in_place(output);
    return may_rename(output, exists) && open_draft(output);
}

bool sp_output_would_replace(const char *path)
{
    struct stat earlier;
    sp_output trial = {.fd = -1, .folder = -1};
    bool replaces = strcmp(path, "-") != 0 && stat(path, &earlier) == 0 && S_ISREG(earlier.st_mode) &&
                    resolve(&trial, path) && !is_in_proc(&trial);
    close_folder(&trial);
    return replaces;
}

sp_status sp_output_open(const char *path, sp_output **out, sp_error *error)
{
    sp_output *output = sp_calloc(1, sizeof *output);
    if (!output)
        return SP_NOMEM;
    bool standard = strcmp(path, "-") == 0;
    output->label = standard ? "standard output" : path;
    output->fd = output->folder = -1;
    bool opened = standard ? share_descriptor(output, STDOUT_FILENO) : open_path(output, path);
    sp_status status = outcome(output, opened, error);
    if (status == SP_OK)
        *out = output;
    else
        sp_output_free(output);
    return status;
}

const char *sp_output_label(const sp_output *output)
{
    return output->label;
}

int sp_output_folder(const sp_output *output)
{
    return output->folder;
}

bool sp_output_same_file(const sp_output *one, const sp_output *other)
{
    struct stat first, second;
    return one->folder >= 0 && other->folder >= 0 && strcmp(one->name, other->name) == 0 &&
           fstat(one->folder, &first) == 0 && fstat(other->folder, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool ensure_file(sp_output *output)
{
    return output->fd >= 0 || create_named_draft(output);
}

static bool write_all(int fd, const char *bytes, size_t count)
{
    while (count > 0) {
        ssize_t written = write(fd, bytes, count);
        if (written >= 0) {
            bytes += written;
            count -= (size_t)written;
        } else if (errno == EAGAIN) { /* an inherited descriptor may be non-blocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

sp_status sp_output_write(sp_output *output, const void *bytes, size_t count, sp_error *error)
{
    return outcome(output, ensure_file(output) && write_all(output->fd, bytes, count), error);
}

static bool name_draft(sp_output *output)
{
    if (atomic_load(&output->draft_exists))
        return true;
    inherit_permissions(output);
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", output->fd);
    atomic_store(&output->draft_exists, true);
    bool linked = linkat(AT_FDCWD, unnamed, output->folder, output->draft, AT_SYMLINK_FOLLOW) == 0;
    atomic_store(&output->draft_exists, linked);
    return linked;
}

sp_status sp_output_commit(sp_output *output, sp_error *error)
{
    if (output->folder < 0)
        return outcome(output, close_file(output), error);
    /* NFS may report a full disk only on closing, which therefore comes before the renaming. */
    bool placed = ensure_file(output) && name_draft(output) && close_file(output) &&
                  renameat(output->folder, output->draft, output->folder, output->name) == 0;
    if (placed)
        atomic_store(&output->draft_exists, false);
    return outcome(output, placed, error);
}

void sp_output_free(sp_output *output)
{
    if (!output)
        return;
    discard(output);
    close_folder(output);
    sp_free(output);
}

void sp_output_abandon(const sp_output *output)
{
    if (output && atomic_load(&output->draft_exists))
        unlinkat(output->folder, output->draft, 0);
}
