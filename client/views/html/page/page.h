/* The page before and after its data, as strings. `embed` makes them from the files beside it. */
#ifndef PCSAMP_CLIENT_VIEWS_HTML_PAGE_PAGE_H
#define PCSAMP_CLIENT_VIEWS_HTML_PAGE_PAGE_H

extern const unsigned char page_head[];
extern const unsigned char page_tail[];

#endif
