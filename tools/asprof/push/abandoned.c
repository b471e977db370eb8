#include "asprof/push/abandoned.h"

#include "asprof/push/messages.h"
#include "fleet/spool.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS_TO_KEEP = 7 * 24 * 3600, HASH_DIGITS = 8 };

static bool is_default_name(const char *name) {
    char prefix[48];
    size_t size = snprintf(prefix, sizeof prefix, DEFAULT_SPOOL_PREFIX "%u-", geteuid());
    return !strncmp(name, prefix, size) && strlen(name + size) == HASH_DIGITS;
}

// A file that is locked stays, and so does one that is not a spool's. The folder then stays too.
static void remove_if_abandoned(const char *path) {
    struct stat status;
    int folder = spool_open_to_send(path, &(struct error){0});
    if (folder < 0) return;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        time(NULL) - status.st_mtime > SECONDS_TO_KEEP) {
        int removed = spool_trim(folder, -1);
        unlinkat(folder, SPOOL_LOG, 0);
        rmdir(path);
        if (removed)
            push_log(PACKET_WARNING, "No sender has used the spool %s for a week. Recordings deleted: %d",
                     path, removed);
    }
    close(folder);
}

void remove_abandoned_spools(const char *spool) {
    const char *slash = strrchr(spool, '/');
    char *parent = slash && is_default_name(slash + 1) ? strndup(spool, slash + 1 - spool) : NULL;
    DIR *entries = parent ? opendir(parent) : NULL;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char *path;
        if (!is_default_name(entry->d_name) || !strcmp(entry->d_name, slash + 1) ||
            asprintf(&path, "%s%s", parent, entry->d_name) < 0)
            continue;
        remove_if_abandoned(path);
        free(path);
    }
    if (entries) closedir(entries);
    free(parent);
}
