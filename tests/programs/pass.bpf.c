/* An XDP program that passes every packet. Before Linux 5.13, only that gives a veth a NAPI. */
#define XDP_PASS 2

__attribute__((section("xdp"))) int pass(void *frame)
{
	return XDP_PASS;
}
