/*
 * A profile's sums, as a tree of these kinds. A star marks those that also have STALL children.
 *
 *   CLOCK > KERNEL > INFLATED, TIER_OFF, SAMPLED* > MODULE*
 *   MODULE > STATUS* > OFFSET*                 samples without a line
 *   MODULE > FILE > LINE* > OWN, INLINED       an inlined sample is under both of its lines
 *   FILE > OWN                                 samples whose outermost line is in the file
 */
#ifndef PCSAMP_BREAKDOWN_H
#define PCSAMP_BREAKDOWN_H

#include "client/source/files/sources.h"
#include "client/source/model/tally.h"

/* Fills an empty tree, and asks `sources` for every file in it. */
void breakdown_build(struct tally_tree *tree, const struct profile *profile,
                     struct sources *sources);

#endif
