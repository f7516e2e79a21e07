// SPDX-License-Identifier: BSD-2-Clause
#include "account/guest.h"

#include <string.h>

#include "util/log.h"
#include "util/text.h"

/* kallsyms has no sizes, and what follows a module's last function may be a later module. */
#define MAX_MODULE_FUNCTION 16384
#define MAX_OUTSIDE_PERCENT 10

struct editor {
	const struct guests *guests;
	struct profile *profile;
};

static const char *function_at(const struct guests *guests, uint64_t address)
{
	const struct ksym *symbol = ksyms_find(guests->symbols, address);

	if (!symbol || (!ksyms_is_core(guests->symbols, address) &&
			address - symbol->start >= MAX_MODULE_FUNCTION))
		return NULL;
	return ksyms_name(guests->symbols, symbol);
}

const char *guests_name(struct guests *guests, uint32_t vm, uint64_t place, uint64_t samples)
{
	struct guest_fit *fit = map_get(&guests->by_vm, &vm, sizeof(vm));
	const char *function;

	if (place == NT_GUEST_UNKNOWN || (place == NT_GUEST_LOW && !(fit && fit->has_64_bits)))
		return NULL;
	if (place == NT_GUEST_LOW || place == NT_GUEST_USER)
		return GUEST_USER;
	if (!fit || !guests->symbols)
		return GUEST_KERNEL;
	function = function_at(guests, place);
	*(function ? &fit->inside : &fit->outside) += samples;
	return function ? function : GUEST_KERNEL;
}

bool guest_is_function(const char *name)
{
	return name && !text_in_list(name, GUEST_USER " " GUEST_KERNEL);
}

/* Linux halts in pv_native_safe_halt(), default_idle() and the like, and in kvm_wait(). */
int guests_note_vcpu(struct guests *guests, const struct nt_vcpu *vcpu)
{
	struct guest_fit *fit = map_put(&guests->by_vm, &vcpu->vm, sizeof(vcpu->vm));
	const char *function;

	if (!fit)
		return -ENOMEM;
	fit->has_64_bits |= vcpu->has_64_bits;
	if (!guests->symbols || (int64_t)vcpu->halt_ip >= 0)
		return 0;
	function = function_at(guests, vcpu->halt_ip);
	if (function &&
	    (strstr(function, "halt") || strstr(function, "idle") || !strcmp(function, "kvm_wait")))
		fit->right_halts++;
	else
		fit->wrong_halts++;
	return 0;
}

/* Halts decide if there are any: a sample outside the symbols may be a later module's or BPF's. */
static bool has_wrong_symbols(const struct guest_fit *fit)
{
	if (fit->right_halts || fit->wrong_halts)
		return fit->wrong_halts >= fit->right_halts;
	return fit->outside * 100 > (fit->inside + fit->outside) * MAX_OUTSIDE_PERCENT;
}

static int forget_function(struct sample_draft *sample, void *arg)
{
	const struct editor *editor = arg;
	struct profile *profile = editor->profile;
	const struct guest_fit *fit =
		map_get(&editor->guests->by_vm, &sample->labels[LABEL_PID], sizeof(uint32_t));
	char buffer[LABEL_SIZE];
	uint32_t first;
	size_t depth;
	int stack;

	if (!fit || !has_wrong_symbols(fit) ||
	    !guest_is_function(sample_label(profile, draft_sample(sample), LABEL_GUEST, buffer)))
		return 0;
	if (sample_has_marker(profile, draft_sample(sample), FRAME_GUEST)) {
		first = *profile_stack_frames(profile, sample->stack, &depth);
		stack = profile_stack(profile, &first, 1);
		if (stack < 0)
			return stack;
		sample->stack = stack;
	}
	return sample_set_text(profile, sample, LABEL_GUEST, GUEST_KERNEL);
}

int guests_finish(struct guests *guests, struct profile *profile)
{
	bool has_misfit = false;
	int err;

	vec_for_each(vm, &profile->vms) {
		struct guest_fit *fit = map_get(&guests->by_vm, &vm->pid, sizeof(vm->pid));

		if (!fit || !has_wrong_symbols(fit))
			continue;
		if (!fit->is_told)
			log_warn("the symbols in %s do not fit %s, since %s; they may be another "
				 "boot's, so its functions get no names",
				 guests->path, profile_frame_name(profile, vm->root),
				 fit->wrong_halts ? "it halts where they have no idle loop"
						  : "much of its kernel's code lies outside them");
		fit->is_told = has_misfit = true;
	}
	err = has_misfit ? series_edit(&profile->series[MEASURE_CPU], forget_function,
				       &(struct editor){ guests, profile })
			 : 0;
	map_keep_if(fit, &guests->by_vm,
		    vec_find(vm, &profile->vms,
			     vm->present && vm->pid == map_key_u32(&guests->by_vm, fit)));
	return err;
}

void guests_free(struct guests *guests)
{
	map_free(&guests->by_vm);
}
