#include "client/analysis/account.h"

#include <stdio.h>

unsigned account_number(struct basis basis, enum operation kind)
{
    return basis_number(basis) + (kind == OPERATION_KERNEL ? 0 : BASIS_COUNT);
}

struct basis account_basis(unsigned account)
{
    return basis_numbered(account % BASIS_COUNT);
}

bool account_holds_kernels(unsigned account)
{
    return account < BASIS_COUNT;
}

unsigned account_without_tier(unsigned account)
{
    struct basis basis = account_basis(account);

    basis.tier = TIER_NOT_GIVEN;
    return account - account % BASIS_COUNT + basis_number(basis);
}

const char *account_describe(unsigned account, char out[static ACCOUNT_TEXT_SIZE])
{
    char basis[BASIS_TEXT_SIZE];

    snprintf(out, ACCOUNT_TEXT_SIZE, "%s %s",
             account_holds_kernels(account) ? "kernels'" : "copies' and memsets'",
             basis_describe(account_basis(account), basis));
    return out;
}
