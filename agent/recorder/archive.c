#include "agent/recorder/archive.h"

#include "agent/recorder/output_file.h"
#include "base/block.h"
#include "base/file.h"
#include "jfr/format.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_temporary(void) {
    const char *folder = getenv("TMPDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/contrail-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) unlink(path);
    // A container may have no writable folder at all.
    enum { CLOSE_ON_EXEC = 1 };
    if (fd < 0) fd = (int)syscall(SYS_memfd_create, "contrail", CLOSE_ON_EXEC);
    return fd < 0 ? -errno : fd;
}

static bool is_held(struct archive *archive) {
    struct stat status;
    if (!own_file_recover(&archive->file.fd, &archive->identity, archive->path, &status)) return false;
    if (!archive->path || !S_ISREG(status.st_mode)) return true;
    archive->is_deleted = status.st_nlink == 0;
    archive->is_cut |= status.st_size < archive->file.length;
    return true;
}

int archive_create(struct archive *archive, const char *path, struct jfr_time now, struct error *error) {
    int fd = path ? open_output_file("file", path, true, error) : open_temporary();
    if (fd < 0 && !path)
        return fail(error, -fd, "Could not create a temporary file: %s. Set TMPDIR", strerror(-fd));
    if (fd < 0) return fd;
    // The real path, since the program may change its directory, and a link must stay one.
    *archive = (struct archive){.path = path ? realpath(path, NULL) : NULL};
    archive->file.fd = own_file_adopt(fd, &archive->identity);
    if (path && !archive->path) archive->path = strdup(path);
    int result = path && !archive->path ? -ENOMEM : archive_begin_chunk(archive, now);
    if (!result) return 0;
    archive_free(archive);
    const char *cause =
        result == -ESPIPE ? "JFR cannot be written to a pipe or a terminal" : strerror(-result);
    return refuse_output_file("file", path ? path : "in TMPDIR", -result, cause, error);
}

int archive_begin_chunk(struct archive *archive, struct jfr_time now) {
    if (!is_held(archive)) return -EBADF;
    int result = buffer_reserve(&archive->chunks, sizeof(struct finished_chunk))
                     ? jfr_file_begin_chunk(&archive->file, now)
                     : -ENOMEM;
    if (result) return result;
    size_t count = archive_chunk_count(archive);
    struct finished_chunk *last = count ? archive_chunk(archive, count - 1) : NULL;
    if (last) last->size = archive->file.chunk - last->start; // it has gained a short filler
    archive->has_open_chunk = true;
    return 0;
}

int archive_commit(struct archive *archive, struct jfr_batch *batch, int64_t ticks) {
    return is_held(archive) ? jfr_file_commit(&archive->file, batch, ticks) : -EBADF;
}

void archive_finish_chunk(struct archive *archive, int64_t ticks) {
    struct finished_chunk chunk = {archive->file.chunk, archive->file.end - archive->file.chunk, ticks};
    if (archive->has_open_chunk) buffer_put(&archive->chunks, &chunk, sizeof chunk);
    archive->has_open_chunk = false;
}

size_t archive_count_expired(const struct archive *archive, int64_t oldest_ticks, int64_t most_bytes) {
    size_t count = 0;
    for (; count + 1 < archive_chunk_count(archive); count++) {
        const struct finished_chunk *chunk = archive_chunk(archive, count);
        if (chunk->end_ticks >= oldest_ticks && archive->file.end - chunk->start <= most_bytes) break;
    }
    return count;
}

static int write_size(int fd, int64_t chunk_start, int64_t size) {
    uint64_t big_endian = htobe64(size);
    return file_write_at(fd, &big_endian, sizeof big_endian, chunk_start + JFR_HEADER_CHUNK_SIZE);
}

static int copy_bytes(int from, int64_t start, int64_t size, int to, int64_t place) {
    enum { BLOCK = 1 << 18 };
    if (place + size > file_size_limit()) return -EFBIG;
    void *block = malloc(BLOCK);
    int result = block ? 0 : -ENOMEM;
    for (int64_t done = 0; done < size && !result; done += BLOCK) {
        result = file_read_at(from, block, MIN(size - done, BLOCK), start + done);
        if (!result) result = file_write_at(to, block, MIN(size - done, BLOCK), place + done);
    }
    block_release(block, BLOCK);
    return result;
}

// Copies from a chunk's start to the end of the content.
static int copy_from(const struct archive *archive, int64_t start, int fd) {
    const struct jfr_file *file = &archive->file;
    int result = copy_bytes(file->fd, start, file->end - start, fd, 0);
    return result ? result : write_size(fd, file->chunk - start, file->end - file->chunk);
}

// Fills a new file beside the archive's, and renames it over that.
static int replace_file(const struct archive *archive, int64_t start) {
    char sibling[4096 + 16];
    snprintf(sibling, sizeof sibling, "%s.XXXXXX", archive->path);
    int fd = mkostemp(sibling, O_CLOEXEC);
    if (fd < 0) return -errno;
    struct stat status;
    if (fstat(archive->file.fd, &status) == 0) fchmod(fd, status.st_mode & 0777);
    flock(fd, LOCK_EX | LOCK_NB);
    int result = copy_from(archive, start, fd);
    if (!result && rename(sibling, archive->path) != 0) result = -errno;
    if (!result) return fd;
    unlink(sibling);
    close(fd);
    return result;
}

static int replace_temporary(const struct archive *archive, int64_t start) {
    int fd = open_temporary(), result = fd < 0 ? fd : copy_from(archive, start, fd);
    if (result && fd >= 0) close(fd);
    return result ? result : fd;
}

int archive_drop_oldest(struct archive *archive, size_t count) {
    struct stat status;
    if (!count || fstat(archive->file.fd, &status) != 0 || !S_ISREG(status.st_mode)) return 0;
    int64_t start = archive_chunk(archive, count)->start;
    int fd = archive->path ? replace_file(archive, start) : replace_temporary(archive, start);
    if (fd < 0) return fd;
    struct jfr_file *file = &archive->file;
    close_output_file(file->fd);
    file->fd = own_file_adopt(fd, &archive->identity);
    file->chunk -= start;
    file->length = file->end -= start;
    archive->chunks.size -= count * sizeof(struct finished_chunk);
    memmove(archive->chunks.data, archive_chunk(archive, count), archive->chunks.size);
    for (size_t i = 0; i < archive_chunk_count(archive); i++) archive_chunk(archive, i)->start -= start;
    return 0;
}

int archive_copy(const struct archive *archive, const char *path, struct error *error) {
    int fd = open_output_file("file", path, true, error);
    if (fd < 0) return fd;
    int result = copy_from(archive, 0, fd);
    close_output_file(fd);
    return result ? fail(error, -result, "Could not write %s: %s. Dump it to another place", path,
                         strerror(-result))
                  : 0;
}

int archive_read_chunk(const struct archive *archive, size_t index, struct buffer *bytes) {
    const struct finished_chunk *chunk = archive_chunk(archive, index);
    bytes->size = 0;
    if (!buffer_reserve(bytes, chunk->size)) return -ENOMEM;
    bytes->size = chunk->size;
    int result = file_read_at(archive->file.fd, bytes->data, bytes->size, chunk->start);
    uint64_t size = htobe64(chunk->size);
    memcpy(bytes->data + JFR_HEADER_CHUNK_SIZE, &size, sizeof size);
    return result;
}

bool archive_is_at(const struct archive *archive, const char *path) {
    struct stat own, other;
    return archive->path && stat(archive->path, &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

int archive_close(struct archive *archive) {
    if (!is_held(archive)) return 0;
    int result = archive->file.length > archive->file.end ? jfr_file_trim(&archive->file) : 0;
    if (archive->path) {
        close_output_file(archive->file.fd);
        archive->file.fd = -1;
    }
    return result;
}

int archive_reopen(struct archive *archive, struct error *error) {
    if (is_held(archive)) return 0;
    if (!archive->path)
        return fail(error, EBADF,
                    "The last recording is lost, since the program has closed its descriptor. "
                    "Start with file=NAME.jfr, which can be opened again");
    struct stat status;
    if (stat(archive->path, &status) != 0 || status.st_size != archive->file.length + archive->foreign_size)
        return fail(error, ESTALE, "The last recording, %s, has been changed or removed. Start a new one",
                    archive->path);
    int fd = open_output_file("file", archive->path, false, error);
    if (fd >= 0) archive->file.fd = own_file_adopt(fd, &archive->identity);
    return MIN(fd, 0);
}

int archive_append_foreign(struct archive *archive, const char *path, struct error *error) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    int result =
        fd >= 0 && fstat(fd, &status) == 0 && status.st_size ? archive_reopen(archive, error) : -ENODATA;
    if (!result) {
        result = copy_bytes(fd, 0, status.st_size, archive->file.fd, archive->file.end);
        if (result) {
            fail(error, -result, "Could not add to %s: %s", archive->path, strerror(-result));
            archive->file.length += status.st_size; // so that the close cuts it off
        } else {
            archive->foreign_size = status.st_size;
        }
        archive_close(archive);
    }
    if (fd >= 0) close(fd);
    return result;
}

void archive_free(struct archive *archive) {
    if (own_file_is_held(archive->file.fd, &archive->identity, NULL)) close_output_file(archive->file.fd);
    free(archive->path);
    buffer_free(&archive->chunks);
    *archive = (struct archive){.file.fd = -1};
}
