// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/elf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_NAME 4096
#define MAX_HEADERS 4096

/*
 * Whether the file is on a real file system. Files of /proc, /sys and the like are S_IFREG too, but
 * reading one can empty a log or touch a device.
 */
static bool is_stored(int handle)
{
	struct statfs system;
	struct stat status;

	return !fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_size &&
	       !fstatfs(handle, &system) && system.f_type != PROC_SUPER_MAGIC &&
	       system.f_type != SYSFS_MAGIC;
}

int elf_open_regular(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -EINVAL;
	char link[64];

	if (handle < 0)
		return -errno;
	if (is_stored(handle)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		/* Without O_NONBLOCK, the holder of a lease could make this wait. */
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(handle);
	return fd;
}

/* With extended numbering, a tiny sparse file can make libelf allocate gigabytes. */
static bool is_plain(const Elf64_Ehdr *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       (header->e_shnum || !header->e_shoff) && header->e_shnum <= MAX_HEADERS &&
	       header->e_phnum <= MAX_HEADERS && elf_version(EV_CURRENT) != EV_NONE;
}

bool elf_file_from_fd(struct elf_file *file, int fd)
{
	Elf64_Ehdr header;

	*file = (struct elf_file){ .fd = fd };
	if (fd < 0)
		return false;
	if (pread(fd, &header, sizeof(header), 0) == sizeof(header) && is_plain(&header))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf)
		close(fd);
	return file->elf;
}

bool elf_file_from_image(struct elf_file *file, void *image, size_t size)
{
	*file = (struct elf_file){ .fd = -1, .image = image, .image_size = size };
	if (image && size >= sizeof(Elf64_Ehdr) && is_plain(image))
		file->elf = elf_memory(image, size);
	if (!file->elf)
		free(image);
	return file->elf;
}

bool elf_file_drop_sections(struct elf_file *file)
{
	if (!file->elf || file->image)
		return file->elf;
	elf_end(file->elf);
	return elf_file_from_fd(file, file->fd);
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	free(file->image);
	file->elf = NULL;
}

Elf_Data *elf_section_data(Elf_Scn *section, GElf_Shdr *header)
{
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS ||
	    header->sh_size > ELF_MAX_SECTION_SIZE)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

const char *elf_string(const Elf_Data *strings, size_t offset)
{
	const char *text;
	size_t room;

	if (!strings || offset >= strings->d_size)
		return NULL;
	text = (const char *)strings->d_buf + offset;
	room = strings->d_size - offset;
	return memchr(text, '\0', room < MAX_NAME ? room : MAX_NAME) ? text : NULL;
}

const char *elf_section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	const Elf_Data *names;
	size_t index;

	if (elf_getshdrstrndx(file->elf, &index))
		return NULL;
	names = elf_section_data(elf_getscn(file->elf, index), header);
	return gelf_getshdr(section, header) ? elf_string(names, header->sh_name) : NULL;
}

Elf_Scn *elf_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while (file->elf && (section = elf_nextscn(file->elf, section))) {
		const char *found = elf_section_name(file, section, header);

		if (found && !strcmp(found, name) && header->sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

Elf_Data *elf_named_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	return elf_section_data(elf_find_section(file, name, header), header);
}

unsigned int elf_machine(const struct elf_file *file)
{
	GElf_Ehdr header;

	return file->elf && gelf_getehdr(file->elf, &header) ? header.e_machine : EM_NONE;
}

bool elf_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; file->elf && gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t offset = address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || offset >= segment.p_filesz)
			continue;
		offset += segment.p_offset;
		if (!file->image)
			return pread(file->fd, buffer, size, offset) == (ssize_t)size;
		if (offset > file->image_size || size > file->image_size - offset)
			return false;
		memcpy(buffer, (const char *)file->image + offset, size);
		return true;
	}
	return false;
}
