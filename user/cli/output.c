// SPDX-License-Identifier: BSD-2-Clause
#include "cli/output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/log.h"
#include "util/text.h"

static int cannot_write(const struct output *output, int err)
{
	return log_error(err, "cannot write %s: %s", output->name, strerror(-err));
}

/* Creates a file beside @path, so that it can be renamed over it. */
static int create_beside(const char *path, char temporary[PATH_MAX])
{
	int directory_length = text_basename(path) - path, fd;

	if (snprintf(temporary, PATH_MAX, "%.*s.nettrace-XXXXXX", directory_length, path) >=
	    PATH_MAX)
		return -ENAMETOOLONG;
	fd = mkostemp(temporary, O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int try_creating(const char *path)
{
	char temporary[PATH_MAX];
	int fd = create_beside(path, temporary), err;

	if (fd < 0)
		return fd;
	err = write(fd, "", 1) < 0 ? -errno : 0;
	close(fd);
	unlink(temporary);
	return err;
}

static bool is_stdout(const struct stat *file)
{
	struct stat out;

	return !fstat(STDOUT_FILENO, &out) && out.st_dev == file->st_dev &&
	       out.st_ino == file->st_ino;
}

static int open_path(struct output *output, const char *path)
{
	struct stat status;
	bool exists = !stat(path, &status);

	if (!exists && errno != ENOENT)
		return -errno;
	if (exists && is_stdout(&status)) {
		output->stream = stdout;
		return 0;
	}
	if (exists && !S_ISREG(status.st_mode)) {
		output->stream = fopen(path, "we");
		return output->stream ? 0 : -errno;
	}
	if (exists && access(path, W_OK))
		return -errno;
	/* A symbolic link stays one. */
	output->path = exists ? realpath(path, NULL) : strdup(path);
	return output->path ? try_creating(output->path) : -errno;
}

static int open_output(struct output *output, const char *path, const struct format *chosen,
		       const struct format *fallback)
{
	bool to_stdout = !strcmp(path, "-");
	int err = 0;

	output->name = to_stdout ? "to stdout" : path;
	output->format = chosen ? chosen : to_stdout ? fallback : format_by_suffix(path);
	if (to_stdout) {
		output->stream = stdout;
		if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
			err = -EBADF;
	} else {
		err = open_path(output, path);
	}
	if (err)
		return cannot_write(output, err);
	if (!output->format) {
		output->format = format_by_name("folded");
		log_info("%s will hold folded stacks, since its name suggests no format", path);
	}
	return 0;
}

int outputs_open(struct outputs *outputs, const struct options *options,
		 const struct format *fallback)
{
	size_t count = options->outputs.count;
	int err = vec_extend(&outputs->all, count ? count : 1) ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < outputs->all.count; i++)
		err = open_output(&outputs->all.at[i], count ? options->outputs.at[i] : "-",
				  options->format, fallback);
	return err;
}

static int write_stream(const struct output *output, FILE *stream, struct profile *profile,
			const struct view_options *view)
{
	int err = output->format->write(profile, view, stream);

	if (!err && (fflush(stream) || ferror(stream)))
		return errno ? -errno : -EIO;
	return err;
}

/* The new file takes the place of the old, so it takes its owner and its mode. */
static int inherit(int fd, const char *path)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	if (stat(path, &old))
		return fchmod(fd, 0666 & ~mask);
	if (fchown(fd, old.st_uid, old.st_gid) && errno != EPERM)
		return -1;
	return fchmod(fd, old.st_mode & 0777);
}

static int write_file(const struct output *output, struct profile *profile,
		      const struct view_options *view)
{
	char temporary[PATH_MAX];
	int fd = create_beside(output->path, temporary), err;
	FILE *stream;

	if (fd < 0)
		return fd;
	stream = fdopen(fd, "w");
	err = stream ? write_stream(output, stream, profile, view) : -errno;
	/* Some file systems have no modes, which is no reason to lose the result. */
	if (!err && inherit(fd, output->path))
		log_debug("cannot set the mode of %s: %m", output->name);
	if (!err && fsync(fd) && errno != EINVAL)
		err = -errno;
	if ((stream ? fclose(stream) : close(fd)) && !err)
		err = -errno;
	if (!err && rename(temporary, output->path))
		err = -errno;
	if (err)
		unlink(temporary);
	return err;
}

int outputs_write(struct outputs *outputs, struct profile *profile, const struct view_options *view)
{
	int result = 0;

	vec_for_each(output, &outputs->all) {
		int err = output->stream ? write_stream(output, output->stream, profile, view)
					 : write_file(output, profile, view);

		if (err && err != -EPIPE)
			result = cannot_write(output, err);
	}
	return result;
}

void outputs_free(struct outputs *outputs)
{
	vec_for_each(output, &outputs->all) {
		if (output->stream && output->stream != stdout)
			fclose(output->stream);
		free(output->path);
	}
	vec_free(&outputs->all);
}

int outputs_only_stream(const struct outputs *outputs)
{
	return outputs->all.count == 1 && outputs->all.at->stream ? fileno(outputs->all.at->stream)
								  : -1;
}
