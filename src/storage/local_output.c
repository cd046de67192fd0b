/* All-or-nothing output on the local file system.
 *
 * Files are written to `new` in a hidden stage beside the target, and synced. The commit links in
 * the old files that are to stay, and exchanges the two folders in one call. The stage, which then
 * holds the old folder, is deleted.
 *
 * A stage's owner holds a lock on it, which the kernel drops when the process dies. So a stage that
 * can be locked is a crash's leftover, and the next write in that place deletes it.
 *
 * The stage lies inside the target, and the files are renamed one by one, when that was asked for
 * or the target must not move: it is a mount point, it holds the working directory, or its parent
 * is read-only. The same happens where the file system has no links or no exchange.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/local.h"
#include "storage/output.h"

#define STAGE_PREFIX ".plait-stage-"

enum {
    FEW_FILES = 128,       /* with more, syncing the whole file system is quicker */
    EARLY_SYNC = 64 << 10, /* an append this large starts on its way to the disk at once */
    SYNCS_AT_ONCE = 16,    /* the disk serves those with one flush */
    OPEN_FOLDERS = 16,
};

typedef struct local_output {
    pl_output output;
    pl_output_mode mode;
    pl_bytes target, stage, fresh; /* absolute paths; `fresh` is the folder being built */
    int stage_lock;
    pid_t owner; /* a forked child leaves its parent's stage alone */
    bool inside;

    pthread_mutex_t lock;
    pl_set removed;
    pl_values unsynced; /* during the commit, paths in the stage */
} local_output;

typedef struct local_file {
    pl_outfile file;
    pl_bytes path, shown;
} local_file;

static void close_descriptor(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
#define DESCRIPTOR __attribute__((cleanup(close_descriptor))) int

/* Paths */

static plait_status join(const char *folder, const char *name, pl_bytes *out, plait_error *err)
{
    out->count = 0;
    pl_bytes_printf(out, "%s%s%s", folder, *folder && *name ? "/" : "", name);
    return pl_bytes_check(out, err);
}

static plait_status parent_of(const char *path, char **out, plait_error *err)
{
    return pl_strndup(path, (size_t)PL_MAX(strrchr(path, '/') - path, 1), out, err);
}

/* Makes the folders above `path`. */
static plait_status make_parents(const char *path, plait_error *err)
{
    PL_AUTO_FREE char *parent = NULL;
    PL_TRY(parent_of(path, &parent, err));
    if (access(parent, F_OK) == 0)
        return PLAIT_OK;
    PL_TRY(make_parents(parent, err));
    return mkdir(parent, 0777) == 0 || errno == EEXIST ? PLAIT_OK : pl_local_failure(parent, err);
}

/* Follows links, if the path exists. */
static plait_status resolve(pl_bytes *path, plait_error *err)
{
    char *real = realpath(path->at, NULL);
    plait_status status = real ? join(real, "", path, err) : PLAIT_OK;
    free(real);
    return status;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)remove(path);
    return 0;
}

/* What resists stays hidden, for the next sweep. */
static void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool is_stage(const char *name)
{
    return strncmp(name, STAGE_PREFIX, strlen(STAGE_PREFIX)) == 0;
}

static bool is_folder(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* Stages */

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static plait_status sweep(const char *folder, plait_error *err)
{
    PL_AUTO_FREE pl_bytes names = {0};
    PL_AUTO_FREE pl_bytes path = {0};
    if (access(folder, R_OK) == 0)
        PL_TRY(pl_local_names(folder, &names, err));
    for (size_t at = 0; at < names.count; at += strlen(names.at + at) + 1) {
        if (!is_stage(names.at + at))
            continue;
        PL_TRY(join(folder, names.at + at, &path, err));
        DESCRIPTOR fd = open_folder(path.at);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_tree(path.at);
    }
    return PLAIT_OK;
}

static plait_status make_stage(local_output *self, const char *folder, plait_error *err)
{
    PL_TRY(sweep(folder, err));
    /* Another writer's sweep may take the stage before it is locked. */
    do {
        close_descriptor(&self->stage_lock);
        self->stage_lock = -1;
        PL_TRY(join(folder, STAGE_PREFIX "XXXXXX", &self->stage, err));
        if (!mkdtemp(self->stage.at))
            return pl_local_failure(self->target.at, err);
        self->stage_lock = open_folder(self->stage.at);
        if (self->stage_lock < 0 && errno != ENOENT)
            return pl_local_failure(self->target.at, err);
        (void)TEMP_FAILURE_RETRY(flock(self->stage_lock, LOCK_EX));
    } while (!is_folder(self->stage.at));
    PL_TRY(join(self->stage.at, "new", &self->fresh, err));
    return mkdir(self->fresh.at, 0777) == 0 ? PLAIT_OK : pl_local_failure(self->target.at, err);
}

static bool holds_working_directory(const pl_bytes *folder)
{
    char *here = getcwd(NULL, 0);
    bool holds = here && strncmp(here, folder->at, folder->count) == 0 &&
                 (!here[folder->count] || here[folder->count] == '/');
    free(here);
    return holds;
}

static void destroy_output(void *output)
{
    local_output *self = output;
    if (self->stage_lock >= 0 && self->owner == getpid())
        remove_tree(self->stage.at);
    close_descriptor(&self->stage_lock);
    pl_free(self->target.at);
    pl_free(self->stage.at);
    pl_free(self->fresh.at);
    pl_set_drop(&self->removed);
    pl_values_drop(&self->unsynced);
}

static plait_status begin(const char *folder, pl_output_mode mode, const plait_value *options,
                          pl_output **out, plait_error *err)
{
    PL_AUTO local_output *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_output, err));
    self->stage_lock = -1;
    self->mode = mode;
    self->owner = getpid();
    pthread_mutex_init(&self->lock, NULL);
    pl_bytes *target = &self->target;
    PL_TRY(pl_local_absolute(folder, target, &(size_t){0}, err));
    while (target->count > 1 && target->at[target->count - 1] == '/')
        target->at[--target->count] = '\0';
    PL_TRY(resolve(target, err));
    PL_TRY(make_parents(target->at, err));

    PL_AUTO_FREE char *parent = NULL;
    struct stat info, above;
    PL_TRY(parent_of(target->at, &parent, err));
    if (stat(target->at, &info) == 0) {
        if (!S_ISDIR(info.st_mode))
            return pl_fail(err, PLAIT_IO, "%s: a folder is to be written, but this is a file",
                           target->at);
        bool holds_us = target->count == 1 || holds_working_directory(target);
        if (holds_us && mode == PL_OUTPUT_REPLACE)
            return pl_fail(err, PLAIT_INVALID,
                           "%s holds the working directory, so it is not overwritten", target->at);
        if (access(target->at, W_OK) != 0)
            return pl_local_failure(target->at, err);
        self->inside = mode >= PL_OUTPUT_FILES || holds_us || access(parent, W_OK) != 0 ||
                       stat(parent, &above) != 0 || above.st_dev != info.st_dev;
        if (!self->inside)
            PL_TRY(sweep(target->at, err));
    }
    PL_TRY(make_stage(self, self->inside ? target->at : parent, err));
    *out = &PL_MOVE(self)->output;
    return PLAIT_OK;
}

/* Files */

static void destroy_file(void *file)
{
    local_file *self = file;
    pl_free(self->path.at);
    pl_free(self->shown.at);
}

static plait_status create(pl_output *output, const char *name, pl_outfile **out, plait_error *err)
{
    local_output *self = (local_output *)output;
    PL_AUTO local_file *file = NULL;
    PL_TRY(PL_REF_NEW(&file, destroy_file, err));
    PL_TRY(join(self->fresh.at, name, &file->path, err));
    PL_TRY(join(self->target.at, name, &file->shown, err));
    struct stat old;
    bool replaces = self->mode != PL_OUTPUT_REPLACE && stat(file->shown.at, &old) == 0;
    if (replaces && self->mode == PL_OUTPUT_ADD)
        return pl_fail(err, PLAIT_IO, "%s exists already", file->shown.at);
    if (replaces && !S_ISREG(old.st_mode))
        return pl_fail(err, PLAIT_IO, "%s exists, and is not an ordinary file", file->shown.at);
    if (replaces && access(file->shown.at, W_OK) != 0)
        return pl_local_failure(file->shown.at, err);
    if (strchr(name, '/'))
        PL_TRY(make_parents(file->path.at, err));
    DESCRIPTOR fd = open(file->path.at, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return pl_fail(err, PLAIT_INVALID, "%s would be written twice", file->shown.at);
    if (fd < 0)
        return pl_local_failure(file->shown.at, err);
    if (replaces)
        (void)fchmod(fd, (old.st_mode & ACCESSPERMS) | S_IWUSR);
    *out = &PL_MOVE(file)->file;
    return PLAIT_OK;
}

static plait_status append(pl_outfile *file, const void *bytes, size_t size, plait_error *err)
{
    const local_file *self = (local_file *)file;
    DESCRIPTOR fd = open(self->path.at, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return pl_local_failure(self->shown.at, err);
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (put < 0)
            return pl_local_failure(self->shown.at, err);
        done += (size_t)put;
    }
    if (size >= EARLY_SYNC)
        (void)sync_file_range(fd, (off_t)file->size, (off_t)size, SYNC_FILE_RANGE_WRITE);
    return PLAIT_OK;
}

static plait_status finish(pl_outfile *file, plait_error *err)
{
    return PLAIT_OK;
}

static plait_status remove_old(pl_output *output, const char *name, plait_error *err)
{
    local_output *self = (local_output *)output;
    PL_AUTO plait_value *text = NULL;
    PL_TRY(plait_build(&text, err, "s", name));
    pthread_mutex_lock(&self->lock);
    plait_status status = pl_set_add(&self->removed, text, NULL, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* Committing */

/* One entry, by its name below the folder and by its path in the target and in the stage. */
typedef struct entry {
    local_output *output;
    const char *name, *old, *fresh;
} entry;

typedef plait_status visit_fn(const entry *at, plait_error *err);

/* Visits what is in the folder `at`, as `listed`, one of its two paths, has it. */
static plait_status visit_below(const entry *at, const char *listed, visit_fn *visit,
                                plait_error *err)
{
    PL_AUTO_FREE pl_bytes names = {0};
    PL_AUTO_FREE pl_bytes name = {0};
    PL_AUTO_FREE pl_bytes old = {0};
    PL_AUTO_FREE pl_bytes fresh = {0};
    PL_TRY(pl_local_names(listed, &names, err));
    for (size_t i = 0; i < names.count; i += strlen(names.at + i) + 1) {
        if (is_stage(names.at + i))
            continue;
        PL_TRY(join(at->name, names.at + i, &name, err));
        PL_TRY(join(at->old, names.at + i, &old, err));
        PL_TRY(join(at->fresh, names.at + i, &fresh, err));
        PL_TRY(visit(&(entry){at->output, name.at, old.at, fresh.at}, err));
    }
    return PLAIT_OK;
}

/* Some file systems cannot sync a folder. */
static plait_status sync_path(const char *path, const char *shown, plait_error *err)
{
    DESCRIPTOR fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL;
    return synced ? PLAIT_OK : pl_local_failure(shown, err);
}

static plait_status note_unsynced(const entry *at, plait_error *err)
{
    PL_AUTO plait_value *path = NULL;
    PL_TRY(plait_build(&path, err, "s", at->fresh));
    return pl_values_add(&at->output->unsynced, path, err);
}

static plait_status note_files(const entry *at, plait_error *err)
{
    return is_folder(at->fresh) ? visit_below(at, at->fresh, note_files, err)
                                : note_unsynced(at, err);
}

static plait_status note_folders(const entry *at, plait_error *err)
{
    if (!is_folder(at->fresh))
        return PLAIT_OK;
    PL_TRY(visit_below(at, at->fresh, note_folders, err));
    return note_unsynced(at, err);
}

static plait_status sync_share(void *output, size_t first, plait_error *err)
{
    const local_output *self = output;
    for (size_t i = first; i < self->unsynced.count; i += SYNCS_AT_ONCE)
        PL_TRY(sync_path(self->unsynced.at[i]->text, self->target.at, err));
    return PLAIT_OK;
}

static plait_status sync_noted(local_output *self, plait_error *err)
{
    size_t count = self->unsynced.count;
    if (count > FEW_FILES)
        return syncfs(self->stage_lock) == 0 ? PLAIT_OK : pl_local_failure(self->target.at, err);
    return count ? pl_lane_for(PL_MIN(count, SYNCS_AT_ONCE), sync_share, self, err) : PLAIT_OK;
}

static void copy_permissions(const entry *folder)
{
    struct stat info;
    if (stat(folder->old, &info) == 0 &&
        (chown(folder->fresh, info.st_uid, info.st_gid) == 0 || errno == EPERM))
        (void)chmod(folder->fresh, info.st_mode & ALLPERMS);
}

/* PLAIT_UNSUPPORTED if this entry can stay only where it is. */
static plait_status link_survivor(const entry *at, plait_error *err)
{
    struct stat old, fresh;
    if (lstat(at->old, &old) != 0)
        return pl_local_failure(at->old, err);
    bool taken = lstat(at->fresh, &fresh) == 0;
    if (taken && (S_ISLNK(old.st_mode) || S_ISDIR(old.st_mode) != S_ISDIR(fresh.st_mode)))
        return PLAIT_UNSUPPORTED;
    if (S_ISDIR(old.st_mode)) {
        if (!taken && mkdir(at->fresh, 0777) != 0)
            return pl_local_failure(at->old, err);
        PL_TRY(visit_below(at, at->old, link_survivor, err));
        copy_permissions(at);
        return PLAIT_OK;
    }
    PL_AUTO plait_value *name = NULL;
    PL_TRY(plait_build(&name, err, "s", at->name));
    if (taken || pl_set_find(&at->output->removed, name) != SIZE_MAX)
        return PLAIT_OK;

    return link(at->old, at->fresh) == 0 ? PLAIT_OK : PLAIT_UNSUPPORTED;
}

/* After the exchange `fresh` is the old folder. This moves over what another writer put there since
 * its files were linked. */
static plait_status rescue_latecomer(const entry *at, plait_error *err)
{
    PL_AUTO plait_value *name = NULL;
    PL_TRY(plait_build(&name, err, "s", at->name));
    if (is_folder(at->fresh) && is_folder(at->old))
        return visit_below(at, at->fresh, rescue_latecomer, err);
    if (pl_set_find(&at->output->removed, name) != SIZE_MAX)
        return PLAIT_OK;
    bool kept = renameat2(AT_FDCWD, at->fresh, AT_FDCWD, at->old, RENAME_NOREPLACE) == 0;
    return kept || errno == EEXIST || errno == ENOENT ? PLAIT_OK : pl_local_failure(at->old, err);
}

/* PLAIT_UNSUPPORTED if the files must be moved one by one. */
static plait_status prepare_exchange(const entry *root, plait_error *err)
{
    const local_output *self = root->output;
    if (self->inside || self->mode >= PL_OUTPUT_FILES)
        return PLAIT_UNSUPPORTED;
    if (self->mode == PL_OUTPUT_MERGE)
        return link_survivor(root, err);
    copy_permissions(root);
    return PLAIT_OK;
}

/* PLAIT_UNSUPPORTED if the file system cannot do it. */
static plait_status exchange(const entry *root, plait_error *err)
{

    if (renameat2(AT_FDCWD, root->fresh, AT_FDCWD, root->old, RENAME_EXCHANGE) != 0)
        return PLAIT_UNSUPPORTED;
    return root->output->mode == PL_OUTPUT_MERGE ? rescue_latecomer(root, err) : PLAIT_OK;
}

/* Leaves an empty file for each that it moves when the folder is replaced, so that prune() can
 * tell new from old. A file that is a link is written through. */
static plait_status move_in(const entry *at, plait_error *err)
{
    if (is_folder(at->fresh)) {
        if (mkdir(at->old, 0777) != 0 && errno != EEXIST)
            return pl_local_failure(at->old, err);
        PL_TRY(visit_below(at, at->fresh, move_in, err));
        return sync_path(at->old, at->old, err);
    }
    bool replacing = at->output->mode == PL_OUTPUT_REPLACE;
    PL_AUTO_FREE pl_bytes old = {0};
    PL_TRY(join(at->old, "", &old, err));
    if (!replacing)
        PL_TRY(resolve(&old, err));
    unsigned flags = at->output->mode == PL_OUTPUT_ADD ? RENAME_NOREPLACE : 0;
    if (renameat2(AT_FDCWD, at->fresh, AT_FDCWD, old.at, flags) != 0 &&
        (errno != EINVAL || rename(at->fresh, old.at) != 0))
        return pl_local_failure(at->old, err);
    DESCRIPTOR marker = replacing ? open(at->fresh, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    return replacing && marker < 0 ? pl_local_failure(at->old, err) : PLAIT_OK;
}

static plait_status prune(const entry *at, plait_error *err)
{
    if (access(at->fresh, F_OK) != 0)
        remove_tree(at->old);
    else if (is_folder(at->old))
        return visit_below(at, at->old, prune, err);
    return PLAIT_OK;
}

static plait_status move_each(const entry *root, plait_error *err)
{
    const local_output *self = root->output;
    PL_TRY(move_in(root, err));
    if (self->mode == PL_OUTPUT_REPLACE)
        return prune(root, err);
    PL_AUTO_FREE pl_bytes path = {0};
    for (size_t i = 0; i < self->removed.values.count; i++) {
        PL_TRY(join(root->old, self->removed.values.at[i]->text, &path, err));
        if (unlink(path.at) != 0 && errno != ENOENT)
            return pl_local_failure(path.at, err);
    }
    return PLAIT_OK;
}

static plait_status commit(pl_output *output, plait_error *err)
{
    local_output *self = (local_output *)output;
    const entry root = {self, "", self->target.at, self->fresh.at};
    PL_AUTO_FREE char *parent = NULL;
    PL_TRY(parent_of(root.old, &parent, err));
    bool is_new = access(root.old, F_OK) != 0;
    PL_TRY(note_files(&root, err));
    plait_status status = is_new ? PLAIT_OK : prepare_exchange(&root, err);
    PL_TRY(status == PLAIT_UNSUPPORTED ? PLAIT_OK : status);
    /* The stage's folders matter only if they are to be moved too. */
    if (status == PLAIT_OK)
        PL_TRY(note_folders(&root, err));
    PL_TRY(sync_noted(self, err));

    if (is_new)
        status = rename(root.fresh, root.old) == 0 ? PLAIT_OK : PLAIT_UNSUPPORTED;
    else if (status == PLAIT_OK)
        status = exchange(&root, err);
    if (status == PLAIT_UNSUPPORTED)
        return move_each(&root, err);
    return status == PLAIT_OK ? sync_path(parent, parent, err) : status;
}

const pl_output_class pl_local_output = {begin, create, append, finish, remove_old, commit};

const char *pl_local_stage(const pl_output *output)
{
    return output->class_ == &pl_local_output ? ((const local_output *)output)->fresh.at : NULL;
}
