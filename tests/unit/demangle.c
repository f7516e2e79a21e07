// SPDX-License-Identifier: BSD-2-Clause
#include "unit.h"

#include "symbols/name.h"
#include "util/text.h"

static void assert_readable(const char *symbol, const char *expected)
{
	char name[NAME_SIZE];

	name_readable(symbol, name);
	assert_string_equal(name, expected);
}

TEST(cxx_loses_its_parameters_and_suffixes)
{
	assert_readable("_ZN3vmm5Queue3popEi", "vmm::Queue::pop");
	assert_readable("_ZN3vmm5Queue3popEi.isra.0.cold", "vmm::Queue::pop");
	assert_readable("_ZN3vmm4RingIiED2Ev@@VMM_1", "vmm::Ring<int>::~Ring");
}

TEST(rust_loses_its_hashes_in_both_manglings)
{
	assert_readable("_ZN3vmm5queue5Queue3pop17h0123456789abcdefE", "vmm::queue::Queue::pop");
	assert_readable("_ZN3vmm5queue3pop17h0123456789abcdefE.llvm.123", "vmm::queue::pop");
	assert_readable("_ZN3vmm3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
			"vmm::run::{{closure}}");
	assert_readable("_RNvNtCs1234_3vmm5queue3pop", "vmm::queue::pop");
	assert_readable("_RINvCs1234_3vmm3popmEB2_", "vmm::pop::<u32>");
}

TEST(other_names_are_left_alone)
{
	assert_readable("i", "i");
	assert_readable("_Zebra", "_Zebra");
	assert_readable("_Run", "_Run");
	assert_readable("_ZN3vmm99Queue", "_ZN3vmm99Queue");
}

/* f<P<int, int>, P<that, that>, ...>, in which each argument is twice the one before. */
static void doubling_cxx(int levels, char symbol[NAME_SIZE])
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

	text_copy(symbol, NAME_SIZE, "_Z1fI1PIiiE");
	for (int i = 1; i < levels; i++)
		text_append(symbol, NAME_SIZE, "S0_IS%c_S%c_E", digits[i], digits[i]);
	text_append(symbol, NAME_SIZE, "Evv");
}

/* f::<(u8, u8), (that, that), ...>, likewise. A reference is an offset after "_R", less one. */
static void doubling_rust(int levels, char symbol[NAME_SIZE])
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	size_t last = strlen("INvC1c1f") - 1;

	text_copy(symbol, NAME_SIZE, "_RINvC1c1fThhE");
	for (int i = 1; i < levels; i++) {
		char high = digits[last / 62], low = digits[last % 62];

		last = strlen(symbol) - strlen("_R") - 1;
		text_append(symbol, NAME_SIZE, "TB%c%c_B%c%c_E", high, low, high, low);
	}
	text_append(symbol, NAME_SIZE, "E");
}

TEST(a_name_that_expands_exponentially_stays_mangled)
{
	char symbol[NAME_SIZE];

	doubling_cxx(2, symbol);
	assert_readable(symbol, "f<P<int, int>, P<P<int, int>, P<int, int> > >");
	doubling_cxx(35, symbol);
	assert_readable(symbol, symbol);

	doubling_rust(2, symbol);
	assert_readable(symbol, "c::f::<(u8, u8), ((u8, u8), (u8, u8))>");
	doubling_rust(60, symbol);
	assert_readable(symbol, symbol);
}

RUN(CASE(cxx_loses_its_parameters_and_suffixes), CASE(rust_loses_its_hashes_in_both_manglings),
    CASE(other_names_are_left_alone), CASE(a_name_that_expands_exponentially_stays_mangled))
