/*
 * AddressSanitizer ends a program if any library is loaded before it, in case that one has its own
 * malloc. The gate has none. This is the sanitizer's hook for defaults; ASAN_OPTIONS still wins.
 */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
