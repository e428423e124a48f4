#include "mesh/io/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "mesh/ranks.h"
#include "rt/util.h"

enum { MOST_LINKS = 40, MOST_DRAFTS = 16 };

struct mesh_draft {
    mesh_ranks *_Atomic mesh; /* NULL while it is free */
    atomic_bool may_exist;    /* under `name` */
    int file;
    char path[PATH_MAX];   /* as the user gave it */
    char target[PATH_MAX]; /* on rank 0 */
    char name[PATH_MAX];
};

/* Never freed, so that a signal handler may read them at any moment. */
static mesh_draft drafts[MOST_DRAFTS];

static mesh_status claim(mesh_ranks *mesh, mesh_draft **draft_out)
{
    for (mesh_draft *draft = drafts; draft < drafts + MOST_DRAFTS; draft++) {
        mesh_ranks *nobody = NULL;
        if (!atomic_compare_exchange_strong(&draft->mesh, &nobody, mesh)) continue;
        draft->file = -1;
        *draft_out = draft;
        return MESH_OK;
    }
    return MESH_FAIL(MESH_ERR_MEMORY, "%d drafts are open already", MOST_DRAFTS);
}

static mesh_status failure(const mesh_draft *draft, const char *cause)
{
    return MESH_FAIL(MESH_ERR_FILE, "cannot write %.2048s: %s", draft->path, cause);
}

static mesh_status check_call(const mesh_draft *draft, bool succeeded)
{
    return succeeded ? MESH_OK : failure(draft, strerror(errno));
}

static bool join_path(char out[PATH_MAX], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(out, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", name) < PATH_MAX;
}

static bool folder_of(const char *path, char folder[PATH_MAX])
{
    char copy[PATH_MAX];
    return join_path(copy, "", path) && realpath(dirname(copy), folder);
}

/* Renaming over a link would replace the link, so it is followed, even to a file yet to be made. */
static bool follow_links(char path[PATH_MAX])
{
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[PATH_MAX] = "", folder[PATH_MAX] = "";
        if (readlink(path, next, sizeof next - 1) < 0) return errno == EINVAL || errno == ENOENT;
        if ((*next != '/' && !folder_of(path, folder)) || !join_path(path, folder, next))
            return false;
    }
    errno = ELOOP;
    return false;
}

static mesh_status choose_names(mesh_draft *draft, int64_t bytes)
{
    char folder[PATH_MAX], name[32];
    struct statvfs disk;
    uint64_t random = 0;
    bool named = join_path(draft->target, "", draft->path) && follow_links(draft->target) &&
                 folder_of(draft->target, folder) && statvfs(folder, &disk) == 0 &&
                 getrandom(&random, sizeof random, 0) == sizeof random;
    snprintf(name, sizeof name, ".meshrt-%016" PRIx64, random);
    if (!named || !join_path(draft->name, folder, name)) return check_call(draft, false);

    double room = (double)disk.f_bfree * (double)disk.f_frsize;
    if (disk.f_blocks == 0 || (double)bytes <= room) return MESH_OK; /* 0 if it does not say */
    return MESH_FAIL(MESH_ERR_FILE,
                     "cannot write %s: %s (%" PRId64 " bytes are needed and %.0f are free)",
                     draft->path, strerror(ENOSPC), bytes, room);
}

static mesh_status create(mesh_draft *draft, int64_t bytes)
{
    struct stat earlier;
    bool replaces = stat(draft->path, &earlier) == 0;
    if (replaces ? S_ISDIR(earlier.st_mode) : draft->path[strlen(draft->path) - 1] == '/')
        return failure(draft, strerror(EISDIR));
    if (replaces && !S_ISREG(earlier.st_mode)) return failure(draft, "it is not a regular file");
    if (replaces && access(draft->path, W_OK) != 0) return check_call(draft, false);
    mesh_status status = choose_names(draft, bytes);
    if (status != MESH_OK) return status;

    draft->may_exist = true;
    draft->file =
        open(draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    return check_call(draft, draft->file >= 0 && ftruncate(draft->file, bytes) == 0 &&
                                 (!replaces || fchmod(draft->file, earlier.st_mode & 0777) == 0));
}

static mesh_status open_elsewhere(mesh_draft *draft)
{
    draft->may_exist = true;
    draft->file = open(draft->name, O_WRONLY | O_CLOEXEC);
    if (draft->file < 0 && errno == ENOENT)
        return failure(draft, "this host does not share that folder with rank 0");
    return check_call(draft, draft->file >= 0);
}

static mesh_status open_everywhere(mesh_draft *draft, int64_t bytes)
{
    mesh_ranks *mesh = draft->mesh;
    mesh_status status = mesh_agree(mesh, mesh->rank == 0 ? create(draft, bytes) : MESH_OK);
    if (status != MESH_OK) return status;
    status = mesh_broadcast(mesh, 0, draft->name, sizeof draft->name);
    return mesh_agree(mesh, status == MESH_OK && mesh->rank != 0 ? open_elsewhere(draft) : status);
}

mesh_status mesh_draft_open(mesh_ranks *mesh, const char *path, int64_t bytes,
                            mesh_draft **draft_out)
{
    mesh_status status = mesh_require_same(mesh, "write %" PRId64 " bytes to %s", bytes, path);
    if (status != MESH_OK) return status;
    if (!*path) return MESH_FAIL(MESH_ERR_FILE, "the output's name is empty");

    mesh_draft *draft = NULL;
    status = claim(mesh, &draft);
    if (status == MESH_OK) status = check_call(draft, join_path(draft->path, "", path));
    status = mesh_agree(mesh, status);
    if (status == MESH_OK && draft) status = open_everywhere(draft, bytes);
    if (status == MESH_OK)
        *draft_out = draft;
    else
        mesh_draft_close(draft);
    return status;
}

mesh_status mesh_draft_write(mesh_draft *draft, int64_t offset, const void *data, int64_t bytes)
{
    for (int64_t done = 0, wrote = 0; done < bytes; done += mesh_max(wrote, 0)) {
        wrote = pwrite(draft->file, (const char *)data + done, bytes - done, offset + done);
        if (wrote < 0 && errno != EINTR) return check_call(draft, false);
    }
    return MESH_OK;
}

mesh_status mesh_draft_commit(mesh_draft *draft)
{
    /* A network file system may report a full disk only now. */
    mesh_status status = mesh_agree(draft->mesh, check_call(draft, fsync(draft->file) == 0));
    if (status != MESH_OK) return status;
    if (mesh_rank(draft->mesh) == 0)
        status = check_call(draft, rename(draft->name, draft->target) == 0);
    return mesh_agree(draft->mesh, status);
}

void mesh_draft_close(mesh_draft *draft)
{
    if (!draft) return;
    if (draft->file >= 0) close(draft->file);
    if (draft->may_exist && mesh_rank(draft->mesh) == 0) unlink(draft->name);
    draft->may_exist = false;
    draft->mesh = NULL;
}

void mesh_draft_remove_all(void)
{
    for (int i = 0; i < MOST_DRAFTS; i++)
        if (drafts[i].may_exist) unlink(drafts[i].name);
}
