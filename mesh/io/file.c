#include "mesh/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rt/util.h"

mesh_path mesh_path_in(const char *folder, const char *name)
{
    mesh_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) < 0) path.text[0] = '\0';
    return path;
}

bool mesh_folder_has(const char *folder, const char *name)
{
    struct stat about;
    return lstat(mesh_path_in(folder, name).text, &about) == 0;
}

static mesh_status system_failure(void)
{
    return MESH_FAIL(MESH_ERR_FILE, "%s", strerror(errno));
}

static mesh_status measure(int file, int64_t *bytes_out)
{
    struct stat about;
    if (fstat(file, &about) != 0) return system_failure();
    if (!S_ISREG(about.st_mode))
        return MESH_FAIL(MESH_ERR_FILE, "this is %s, and not a regular file",
                         S_ISDIR(about.st_mode) ? "a directory" : "a pipe or a device");
    *bytes_out = about.st_size;
    return MESH_OK;
}

/* A clone made without Git LFS has a few lines of text in place of each large file. */
static mesh_status refuse_lfs_pointer(int file, int64_t file_bytes)
{
    static const char pointer[] = "version https://git-lfs";
    char start[sizeof pointer] = "";
    mesh_status status = mesh_file_read(file, start, mesh_min(file_bytes, sizeof start - 1), 0);
    if (status == MESH_OK && !strcmp(start, pointer))
        return MESH_FAIL(MESH_ERR_FILE, "this is a Git LFS pointer; `git lfs pull` gets the file");
    return status;
}

mesh_status mesh_file_open(const char *path, int *file_out, int64_t *bytes_out)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang it */
    if (file < 0) return system_failure();
    mesh_status status = measure(file, bytes_out);
    if (status == MESH_OK) status = refuse_lfs_pointer(file, *bytes_out);
    if (status == MESH_OK)
        *file_out = file;
    else
        close(file);
    return status;
}

mesh_status mesh_file_read(int file, void *to, int64_t bytes, int64_t offset)
{
    for (int64_t done = 0, got = 0; done < bytes; done += mesh_max(got, 0)) {
        got = pread(file, (char *)to + done, bytes - done, offset + done);
        if (got == 0) return MESH_FAIL(MESH_ERR_FILE, "the file shrank while it was read");
        if (got < 0 && errno != EINTR) return system_failure();
    }
    return MESH_OK;
}

mesh_status mesh_file_failure(const char *path, mesh_status status)
{
    /* A very long name is cut, so that the cause still fits the message. */
    return status == MESH_OK ? status : MESH_FAIL(status, "%.2048s: %s", path, mesh_error());
}
