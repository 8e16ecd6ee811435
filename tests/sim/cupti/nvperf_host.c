/* Only where this library lies matters. */
int NVPW_InitializeHost(void *parameters);

int NVPW_InitializeHost(void *parameters)
{
    (void)parameters;
    return 0;
}
