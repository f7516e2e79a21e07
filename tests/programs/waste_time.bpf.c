/* A tc program that makes receiving a packet cost several times as much as sending it. */
static unsigned int (*const bpf_get_prandom_u32)(void) = (void *)7;

__attribute__((section("tc"))) int waste_time(void *skb)
{
	for (int i = 0; i < 2000; i++)
		bpf_get_prandom_u32();
	return 0;
}
