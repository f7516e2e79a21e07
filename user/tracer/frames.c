// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/frames.h"

void frames_start(struct frames *frames, struct profile *profile)
{
	frames->profile = profile;
	frames->ids.count = 0;
	frames->err = 0;
}

void frames_add(struct frames *frames, const char *name, enum frame_kind kind)
{
	int id = frames->err ? frames->err : profile_frame(frames->profile, name, kind);

	frames->err = id < 0 ? id : vec_add(&frames->ids, id);
}

static bool ends_in_own_cost(const struct frames *frames)
{
	size_t depth = frames->ids.count;

	return depth &&
	       profile_is_marker(frames->profile, frames->ids.at[depth - 1], FRAME_NETTRACE);
}

void frames_add_own_cost(struct frames *frames)
{
	if (!ends_in_own_cost(frames))
		frames_add(frames, FRAME_NETTRACE, FRAME_MARKER);
}

void frames_add_kernel(struct frames *frames, const struct kernel_stack *stack)
{
	size_t hook = kernel_stack_hook_depth(stack);

	if (ends_in_own_cost(frames)) /* interrupted in a uprobe's slot */
		return;
	if (stack->truncated)
		frames_add(frames, FRAME_TRUNCATED, FRAME_MARKER);
	for (size_t i = stack->depth; i-- > hook;)
		frames_add(frames, *stack->names[i] ? stack->names[i] : "[kernel]", FRAME_KERNEL);
	if (hook)
		frames_add_own_cost(frames);
}

static int add_named(const char *name, bool inlined, void *arg)
{
	struct frames *frames = arg;

	frames_add(frames, name, inlined ? FRAME_INLINED : FRAME_USER);
	return frames->err;
}

/* A return address belongs to the instruction before it. */
static uint64_t instruction(const struct nt_stack *raw, size_t index)
{
	return raw->ips[index] - (index > 0);
}

void frames_add_user(struct frames *frames, const struct space *space, const struct nt_stack *raw)
{
	size_t depth = 0;

	/* Code without frame pointers sends the walk astray, to addresses that are not code. */
	while (depth < raw->depth && space_find(space, instruction(raw, depth)))
		depth++;
	if (depth < raw->depth || raw->flags & NT_STACK_TRUNCATED)
		frames_add(frames, FRAME_TRUNCATED, FRAME_MARKER);

	while (!frames->err && depth--) {
		uint64_t address = instruction(raw, depth);
		const struct mapping *mapping = space_find(space, address);

		if (!mapping->object) {
			if (mapping->is_uprobe_slot)
				frames_add_own_cost(frames);
			else
				frames_add(frames, "[anonymous]", FRAME_USER);
			continue;
		}
		object_address(mapping->object, address - mapping->start + mapping->offset,
			       &address);
		frames->err = object_frames(mapping->object, address, add_named, frames);
	}
}

int frames_finish(const struct frames *frames)
{
	return frames->err ? frames->err
			   : profile_stack(frames->profile, frames->ids.at, frames->ids.count);
}

void frames_free(struct frames *frames)
{
	vec_free(&frames->ids);
}
