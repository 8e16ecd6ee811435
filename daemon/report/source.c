#include "daemon/report/source.h"

enum line_symbol_kind source_symbol_kind(const struct process_report *report,
                                         const struct function *function)
{
    const struct module *module = process_report_module(report, function->checksum);

    if (!module || !module->table)
        return LINE_SYMBOL_MISMATCH;
    return line_table_symbol(module->table, function->symbol,
                             report->defined.names[function->name]);
}

struct source source_resolve(const struct process_report *report, const struct function *function,
                             uint32_t pc)
{
    const struct module *module = process_report_module(report, function->checksum);
    struct source source = {.status = STATUS_NO_MODULE};

    if (!module || !module->table) {
        source.problem = module                  ? module->problem
                         : report->cubins_missed ? "the job uses CUDA graphs, whose cubins a late "
                                                   "attach needs the gate for"
                                                 : binding_problem(NULL);
    } else if (source_symbol_kind(report, function) == LINE_SYMBOL_MISMATCH) {
        source.problem = "a cubin lacks the function that was sampled in it";
    } else if (!line_table_has_lines(module->table)) {
        source.status = STATUS_NO_LINEINFO;
    } else if (!line_table_find(module->table, function->symbol, pc, &source.position)) {
        source.status = STATUS_UNMAPPED;
    } else {
        source.status = STATUS_RESOLVED;
        source.table = module->table;
        source.site = source.position;
        while (line_table_caller(module->table, &source.site))
            source.inlined = true;
    }
    return source;
}
