/* The name by which the exporter includes it. */
#include "client/analysis/basis.h"
