source_view_sources = files('annotate.c', 'html.c')
