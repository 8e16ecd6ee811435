/* What hangs or harms a real job. The simulator aborts instead, so that no test can miss it. */
#ifndef SIM_RULES_H
#define SIM_RULES_H

#include <stdbool.h>

enum sim_rule {
#define RULE(identifier, name, harm) RULE_##identifier,
#include "tests/sim/driver/rules.def"
#undef RULE
};

/* Aborts unless `kept`. `where` names the call at fault. */
void sim_rule_check(enum sim_rule rule, bool kept, const char *where);

#endif
