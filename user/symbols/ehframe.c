// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/ehframe.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <stdlib.h>

#define MAX_CIE_SIZE 256
#define FORMAT_MASK 0x0f
#define BASE_MASK 0xf0

struct walk {
	Elf_Data *data;
	uint64_t address;
	/* The CIE that was read last. Nearly all entries share it. */
	Dwarf_Off cie_offset;
	bool cie_is_valid;
	bool has_augmentation;
	uint8_t encoding;
	struct ehframe_entry entry;
};

static const unsigned char identity[EI_NIDENT] = {
	[EI_CLASS] = ELFCLASS64,
	[EI_DATA] = ELFDATA2LSB,
};

static uint64_t read_value(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_fixed(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_fixed(cursor, 2);
	case DW_EH_PE_udata4:
		return cursor_fixed(cursor, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_fixed(cursor, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_fixed(cursor, 8);
	default:
		cursor->failed = true;
		return 0;
	}
}

static bool read_augmentation(struct walk *walk, const Dwarf_CIE *cie)
{
	/* libdw checks the data's length against the entry, but not against what it must hold. */
	struct cursor data = { cie->augmentation_data, cie->initial_instructions, false };

	walk->has_augmentation = cie->augmentation[0] == 'z';
	if (!walk->has_augmentation)
		return !cie->augmentation[0];
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			walk->encoding = cursor_fixed(&data, 1);
		else if (*letter == 'L')
			cursor_fixed(&data, 1);
		else if (*letter == 'P')
			read_value(&data, cursor_fixed(&data, 1));
		else if (*letter == 'S')
			walk->entry.is_signal_frame = true;
		else if (*letter != 'B' && *letter != 'G') /* arm64's, which have no data */
			return false;
	}
	return !data.failed;
}

static bool read_cie(struct walk *walk, Dwarf_Off offset)
{
	Dwarf_CFI_Entry found;
	const Dwarf_CIE *cie = &found.cie;
	Elf_Data window = *walk->data;
	Dwarf_Off next;

	/* Every entry may name another CIE, so a huge one would make the walk quadratic. */
	if (offset < window.d_size && window.d_size - offset > MAX_CIE_SIZE)
		window.d_size = offset + MAX_CIE_SIZE;
	if (offset >= window.d_size ||
	    dwarf_next_cfi(identity, &window, true, offset, &next, &found) ||
	    !dwarf_cfi_cie_p(&found))
		return false;
	walk->encoding = DW_EH_PE_absptr;
	walk->entry = (struct ehframe_entry){
		.code_factor = cie->code_alignment_factor,
		.data_factor = cie->data_alignment_factor,
		.initial = { cie->initial_instructions, cie->initial_instructions_end, false },
	};
	return cie->initial_instructions <= cie->initial_instructions_end &&
	       read_augmentation(walk, cie);
}

static bool read_fde(struct walk *walk, const Dwarf_FDE *fde)
{
	struct cursor cursor = { fde->start, fde->end, false };
	struct ehframe_entry *entry = &walk->entry;

	if (fde->CIE_pointer != walk->cie_offset) {
		walk->cie_offset = fde->CIE_pointer;
		walk->cie_is_valid = read_cie(walk, fde->CIE_pointer);
	}
	if (!walk->cie_is_valid)
		return false;

	entry->start = read_value(&cursor, walk->encoding);
	if ((walk->encoding & BASE_MASK) == DW_EH_PE_pcrel)
		entry->start += walk->address + (fde->start - (const uint8_t *)walk->data->d_buf);
	else if (walk->encoding & BASE_MASK)
		return false;
	entry->size = read_value(&cursor, walk->encoding);
	if (walk->has_augmentation)
		cursor_take(&cursor, cursor_uleb(&cursor));
	entry->instructions = cursor;
	return !cursor.failed && entry->size && entry->start + entry->size > entry->start;
}

static int walk_section(Elf_Data *data, uint64_t address, ehframe_visitor visit, void *arg)
{
	struct walk walk = { .data = data, .address = address, .cie_offset = (Dwarf_Off)-1 };
	Dwarf_Off offset = 0;
	int result = 0;

	while (!result && offset < data->d_size) {
		Dwarf_Off next = offset;
		Dwarf_CFI_Entry found;

		if (!dwarf_next_cfi(identity, data, true, offset, &next, &found) &&
		    !dwarf_cfi_cie_p(&found) && read_fde(&walk, &found.fde))
			result = visit(&walk.entry, arg);
		if (next <= offset)
			break;
		offset = next;
	}
	return result;
}

/* It reads a copy of its own, since libelf would keep the section until the file is closed. */
int ehframe_walk(const struct elf_file *file, ehframe_visitor visit, void *arg)
{
	Elf_Data data = { .d_type = ELF_T_BYTE };
	GElf_Shdr header;
	int result = 0;

	if (!elf_find_section(file, ".eh_frame", &header) || !header.sh_size ||
	    header.sh_size > ELF_MAX_SECTION_SIZE)
		return 0;
	data.d_size = header.sh_size;
	data.d_buf = malloc(data.d_size);
	if (!data.d_buf)
		return -ENOMEM;
	if (elf_read(file, header.sh_addr, data.d_buf, data.d_size))
		result = walk_section(&data, header.sh_addr, visit, arg);
	free(data.d_buf);
	return result;
}
