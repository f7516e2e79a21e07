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

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int open_path(struct output *output, const char *path)
{
	struct stat status, out;
	bool exists = !stat(path, &status);

	if (!exists && errno != ENOENT)
		return -errno;
	if (exists && !fstat(STDOUT_FILENO, &out) && is_same_file(&status, &out)) {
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

/* --format json still packs a file that is named .json.gz. */
static const struct format *choose_format(const char *path, const struct format *chosen,
					  const struct format *fallback)
{
	const struct format *by_name = strcmp(path, "-") ? format_by_suffix(path) : fallback;

	if (chosen)
		return by_name && !strcmp(by_name->name, chosen->name) ? by_name : chosen;
	if (!by_name)
		log_info("%s will hold folded stacks, since its name suggests no format", path);
	return by_name ? by_name : format_by_name("folded");
}

static int open_output(struct output *output, const char *path, const struct format *chosen,
		       const struct format *fallback)
{
	bool to_stdout = !strcmp(path, "-");
	int err = 0;

	output->name = to_stdout ? "to stdout" : path;
	if (to_stdout) {
		output->stream = stdout;
		if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
			err = -EBADF;
	} else {
		err = open_path(output, path);
	}
	if (err)
		return cannot_write(output, err);
	output->format = choose_format(path, chosen, fallback);
	if (output->format->gzipped && output->stream && isatty(fileno(output->stream)))
		return log_error(-EUSAGE, "%s is binary, and not for a terminal: use -o FILE%s",
				 output->format->name, output->format->suffix);
	return 0;
}

/* Converting a file onto itself would lose what the new format cannot hold. */
static int check_not_input(const struct output *output, const struct options *options)
{
	struct stat written, input;

	if (!output->path || stat(output->path, &written))
		return 0;
	vec_for_each(file, &options->files) {
		if (!(strcmp(*file, "-") ? stat(*file, &input) : fstat(STDIN_FILENO, &input)) &&
		    is_same_file(&input, &written))
			return log_error(-EUSAGE, "%s is an input too, and would be overwritten",
					 output->name);
	}
	return 0;
}

int outputs_open(struct outputs *outputs, const struct options *options,
		 const struct format *fallback)
{
	size_t count = options->outputs.count;
	int err = vec_extend(&outputs->all, count ? count : 1) ? 0 : -ENOMEM;
	bool has_text = false;

	for (size_t i = 0; !err && i < outputs->all.count; i++) {
		struct output *output = &outputs->all.at[i];

		err = open_output(output, count ? options->outputs.at[i] : "-", options->format,
				  fallback);
		if (!err)
			err = check_not_input(output, options);
		has_text |= output->format == format_by_name("text");
	}
	if (!err && options->view.callers && !has_text)
		return log_error(-EUSAGE,
				 "--callers is part of the text report: add --format text");
	return err;
}

static int write_stream(const struct output *output, FILE *stream, const struct result *result)
{
	int err = format_write(output->format, result, stream);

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

static int write_file(const struct output *output, const struct result *result)
{
	char temporary[PATH_MAX];
	int fd = create_beside(output->path, temporary), err;
	FILE *stream;

	if (fd < 0)
		return fd;
	stream = fdopen(fd, "w");
	err = stream ? write_stream(output, stream, result) : -errno;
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

int outputs_write(struct outputs *outputs, const struct result *result)
{
	int failure = 0;

	vec_for_each(output, &outputs->all) {
		int err = output->stream ? write_stream(output, output->stream, result)
					 : write_file(output, result);

		if (err && err != -EPIPE)
			failure = cannot_write(output, err);
	}
	return failure;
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
