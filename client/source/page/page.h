/* The page before and after its data, as strings. `embed` makes them from the files beside it. */
#ifndef PCSAMP_PAGE_H
#define PCSAMP_PAGE_H

extern const unsigned char page_head[];
extern const unsigned char page_tail[];

#endif
