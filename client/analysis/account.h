/*
 * An account is the time that may be added up, and so the whole that a share is of: the kernels on
 * one basis, or the copies and memsets on one. Every sample is in exactly one.
 */
#ifndef PCSAMP_CLIENT_ANALYSIS_ACCOUNT_H
#define PCSAMP_CLIENT_ANALYSIS_ACCOUNT_H

#include "client/analysis/basis.h"
#include "protocol/profile/stack.h"

/* Accounts are numbered in the order in which views show them: kernels first. */
enum {
    ACCOUNT_COUNT = 2 * BASIS_COUNT,
    ACCOUNT_TEXT_SIZE = BASIS_TEXT_SIZE + 32
};

unsigned account_number(struct basis basis, enum operation kind);
struct basis account_basis(unsigned account);
bool account_holds_kernels(unsigned account);
/* The account of the same work with its tier left unsaid. */
unsigned account_without_tier(unsigned account);
/* Such as "kernels' traced time (tier continuous)". Returns `out`. */
const char *account_describe(unsigned account, char out[static ACCOUNT_TEXT_SIZE]);

#endif
