/* For tests/lint. The loops that grow a table would use up the analyzer's steps in each insertion.
 */
#include_next <uthash.h>

#undef HASH_EXPAND_BUCKETS
#if HASH_NONFATAL_OOM
int uthash_growth_fails(void);
#define HASH_EXPAND_BUCKETS(hh, table, oomed) ((oomed) = uthash_growth_fails())
#else
#define HASH_EXPAND_BUCKETS(hh, table, oomed) ((void)0)
#endif
