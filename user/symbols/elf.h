/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An ELF file that a traced process may control. It is read, never mapped, since a file that
 * shrinks under a mapping raises SIGBUS; and nothing huge is read from it.
 */
#ifndef NETTRACE_SYMBOLS_ELF_H
#define NETTRACE_SYMBOLS_ELF_H

#include <gelf.h>
#include <stdbool.h>

#define ELF_MAX_SECTION_SIZE (256 << 20)

struct elf_file {
	Elf *elf; /* NULL if it is not open */
	int fd;
	void *image; /* if it is in memory instead */
	size_t image_size;
};

/* Gives a descriptor if @path is a regular file, and never a device, a pipe or the kernel's. */
int elf_open_regular(const char *path);

/* These take over @fd or @image, and give whether it is a 64-bit little-endian ELF file. */
bool elf_file_from_fd(struct elf_file *file, int fd);
bool elf_file_from_image(struct elf_file *file, void *image, size_t size);
/* Frees the sections that libelf has read. False if the file is no longer ELF, and so closed. */
bool elf_file_drop_sections(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* An EM_ constant. */
unsigned int elf_machine(const struct elf_file *file);

/* Copies the bytes that are loaded at @address. Gives whether they are all there. */
bool elf_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);

/* These also fill in @header, and give NULL if they cannot. */
const char *elf_section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *elf_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* These give NULL if the section is missing, empty or too large. */
Elf_Data *elf_section_data(Elf_Scn *section, GElf_Shdr *header);
Elf_Data *elf_named_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The string at @offset of a string table, or NULL. */
const char *elf_string(const Elf_Data *strings, size_t offset);

#endif
