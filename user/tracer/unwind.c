// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/unwind.h"

#include <string.h>

#include "util/log.h"

/* 256 MiB of kernel memory, which is thirty times what QEMU and its libraries need. */
#define MAX_TOTAL_ROWS (16 << 20)

struct batch {
	vec(struct nt_row) rows;
	size_t first_object;
};

static void warn_once(struct unwind *unwind, const char *cause)
{
	if (!unwind->warned)
		log_warn("cannot load some unwind tables, so frame pointers must do: %s", cause);
	unwind->warned = true;
}

static int add_table(struct unwind *unwind, struct batch *batch, const struct object *object)
{
	uintptr_t key = (uintptr_t)object;
	struct unwind_table table;
	struct nt_code *code;
	struct nt_row *copy;
	int err;

	if (!object || map_get(&unwind->by_object, &key, sizeof(key)))
		return 0;
	code = map_put(&unwind->by_object, &key, sizeof(key));
	err = code ? object_unwind_table(object, &table) : -ENOMEM;
	if (err)
		return err;
	if (unwind->rows + batch->rows.count + table.rows.count > MAX_TOTAL_ROWS) {
		warn_once(unwind, "they would take over 256 MiB");
	} else if (table.rows.count) {
		*code = (struct nt_code){ .first = batch->rows.count, .count = table.rows.count };
		copy = vec_extend(&batch->rows, table.rows.count);
		if (copy)
			memcpy(copy, table.rows.at, table.rows.count * sizeof(*copy));
		err = copy ? 0 : -ENOMEM;
	}
	vec_free(&table.rows);
	return err;
}

/* Gives the bundle's number. */
static int add_bundle(struct unwind *unwind, const struct batch *batch, struct tables *tables)
{
	size_t number = 0;
	int err;

	while (number < unwind->bundles.count && unwind->bundles.at[number])
		number++;
	if (number == unwind->bundles.count && !vec_push(&unwind->bundles))
		return -ENOMEM;
	err = tables_add_bundle(tables, number, batch->rows.at, batch->rows.count);
	if (err)
		return err;
	unwind->bundles.at[number] = batch->rows.count;
	unwind->rows += batch->rows.count;
	return number;
}

static int load_new_tables(struct unwind *unwind, const struct vms *vms, struct tables *tables)
{
	struct batch batch = { .first_object = unwind->by_object.values.count };
	int err = 0, bundle = 0;

	for (size_t i = 0; !err && i < vms->objects.by_file.values.count; i++)
		err = add_table(unwind, &batch, vms->objects.by_file.values.at[i]);
	if (!err && batch.rows.count)
		bundle = add_bundle(unwind, &batch, tables);
	if (bundle < 0)
		warn_once(unwind, strerror(-bundle));
	for (size_t i = batch.first_object; i < unwind->by_object.values.count; i++) {
		struct nt_code *code = &unwind->by_object.values.at[i];

		code->bundle = bundle;
		if (err || bundle < 0)
			code->count = 0;
	}
	vec_free(&batch.rows);
	return err;
}

static bool holds(const struct space *space, const struct mapping *mapping)
{
	const struct mapping *found = space_find(space, mapping->start);

	return found && found->start == mapping->start && found->end == mapping->end &&
	       found->offset == mapping->offset && found->object == mapping->object;
}

static void map_code(struct unwind *unwind, struct tables *tables, struct code_range *range,
		     const struct mapping *mapping, bool add)
{
	uintptr_t key = (uintptr_t)mapping->object;
	const struct nt_code *table = map_get(&unwind->by_object, &key, sizeof(key));
	struct nt_code code;
	int err;

	if (!table || !table->count)
		return;
	code = *table;
	code.bias = mapping->start - object_address(mapping->object, mapping->offset);
	range->start = mapping->start;
	range->end = mapping->end;
	err = tables_map(tables, range, add ? &code : NULL);
	if (err)
		warn_once(unwind, strerror(-err));
}

static int sync_image(struct unwind *unwind, struct tables *tables, const struct vm *vm,
		      struct image *image)
{
	static const struct space nothing;
	const struct space *wanted = vm->gone ? &nothing : &image->space;
	struct code_range range = { .pid = vm->process.pid, .image = image->id };

	vec_for_each(old, &image->in_kernel.mappings) {
		if (!holds(wanted, old))
			map_code(unwind, tables, &range, old, false);
	}
	vec_for_each(mapping, &wanted->mappings) {
		if (!holds(&image->in_kernel, mapping))
			map_code(unwind, tables, &range, mapping, true);
	}
	image->changed = false;
	image->in_kernel.mappings.count = 0;
	vec_for_each(mapping, &wanted->mappings) {
		if (vec_add(&image->in_kernel.mappings, *mapping))
			return -ENOMEM;
	}
	return 0;
}

int unwind_sync(struct unwind *unwind, struct vms *vms, struct tables *tables)
{
	int err = load_new_tables(unwind, vms, tables);

	vec_for_each(vm, &vms->by_pid.values) {
		vec_for_each(image, &vm->images) {
			if (!err && (image->changed || vm->gone))
				err = sync_image(unwind, tables, vm, image);
		}
	}
	return err;
}

static bool is_used(const void *key, void *table, void *used)
{
	(void)table;
	return intern_find(used, key, sizeof(uintptr_t)) >= 0;
}

static bool has_tables(const struct unwind *unwind, uint32_t bundle)
{
	vec_for_each(table, &unwind->by_object.values) {
		if (table->count && table->bundle == bundle)
			return true;
	}
	return false;
}

void unwind_prune(struct unwind *unwind, struct intern *used, struct tables *tables)
{
	map_retain(&unwind->by_object, is_used, used);
	for (uint32_t bundle = 0; bundle < unwind->bundles.count; bundle++) {
		if (!unwind->bundles.at[bundle] || has_tables(unwind, bundle))
			continue;
		tables_remove_bundle(tables, bundle);
		unwind->rows -= unwind->bundles.at[bundle];
		unwind->bundles.at[bundle] = 0;
	}
}

void unwind_free(struct unwind *unwind)
{
	vec_free(&unwind->bundles);
	map_free(&unwind->by_object);
}
