#include "tests/sim/driver/rules.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    const char *harm;
} rules[] = {
#define RULE(identifier, name, harm) {name, harm},
#include "tests/sim/driver/rules.def"
#undef RULE
};

void sim_rule_check(enum sim_rule rule, bool kept, const char *where)
{
    if (kept)
        return;
    fprintf(stderr, "sim: rule %s broken: %s: %s\n", rules[rule].name, where, rules[rule].harm);
    abort();
}
