/*
 * The sums behind every view. This module decides which samples count together (account.h) and
 * where in the code each lies (spot.h); views only pick, order and print what it has added up.
 *
 * The sums are a tree of these kinds. A star marks those that also have STALL children.
 *
 *   always            ACCOUNT > KERNEL > SAMPLED*   a copy or memset is a KERNEL too
 *                     ACCOUNT > UNSAMPLED           the time that has no PC samples
 *   DETAIL_STALLS     ACCOUNT > STALL > KERNEL
 *   DETAIL_PLACES     SAMPLED > PLACE*              a line with its call site, or why there is none
 *   DETAIL_LISTINGS   SAMPLED > MODULE*
 *                     MODULE > STATUS* > OFFSET*    samples without a line
 *                     MODULE > FILE > LINE*         an inlined sample is under both of its lines
 *                     LINE > OWN, INLINED
 *                     FILE > OWN                    samples whose outermost line is in the file
 *
 * A view that divides time by its own measure, such as the host stack, takes each sample's account
 * from analysis_account().
 */
#ifndef PCSAMP_CLIENT_ANALYSIS_ANALYSIS_H
#define PCSAMP_CLIENT_ANALYSIS_ANALYSIS_H

#include "client/analysis/account.h"
#include "client/analysis/tally.h"

/* A large profile has many lines, so a view asks only for the branch that it shows. */
enum detail {
    DETAIL_NONE,
    DETAIL_STALLS,
    DETAIL_PLACES,
    DETAIL_LISTINGS,
};

struct analysis {
    const struct profile *profile;
    struct tally_tree tree;
    /*
     * NULL where there is no sample. An account's number is its index, and its name says what it
     * holds, with the tier only where that tells it from another.
     */
    struct tally *accounts[ACCOUNT_COUNT];
    char account_names[ACCOUNT_COUNT][ACCOUNT_TEXT_SIZE];
    const struct tally **kernels; /* each sample's KERNEL node, by the sample's index */
    bool mixed_tiers;
};

/* The profile must outlive it, and it must not be moved. */
void analysis_build(struct analysis *analysis, const struct profile *profile, enum detail detail);
void analysis_release(struct analysis *analysis);

#endif
