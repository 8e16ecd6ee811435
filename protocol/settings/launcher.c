#include "protocol/settings/launcher.h"

#include "protocol/settings/tags.h"

#include <stdlib.h>

/* The innermost launcher first: all that one task of Slurm's starts share its SLURM_PROCID. */
struct span launcher_rank(void)
{
    static const char *const variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK", "SLURM_PROCID",         NULL};
    uint64_t number;

    for (const char *const *name = variables; *name; name++) {
        struct span rank = span_tidy(span_of(getenv(*name)));

        if (rank.size > TAG_VALUE_MAX || !span_number(rank, 0, UINT64_MAX, &number))
            continue;
        while (rank.size > 1 && rank.data[0] == '0')
            rank = (struct span){rank.data + 1, rank.size - 1};
        return rank;
    }
    return span_of(NULL);
}

/* SLURM_NTASKS is also set in a batch script, which runs once. */
bool launcher_has_other_ranks(void)
{
    static const char *const sizes[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "SLURM_STEP_NUM_TASKS", NULL};
    struct span rank = launcher_rank();
    uint64_t number;

    for (const char *const *name = sizes; rank.size > 0 && *name; name++) {
        if (span_number(span_tidy(span_of(getenv(*name))), 2, UINT64_MAX, &number))
            return true;
    }
    return false;
}

/* The scheduler first, as its id is the one that operators look up. */
struct span launcher_job(void)
{
    static const char *const variables[] = {"SLURM_JOB_ID",
                                            "SLURM_JOBID",
                                            "TORCHELASTIC_RUN_ID",
                                            "OMPI_MCA_ess_base_jobid",
                                            "PMIX_NAMESPACE",
                                            "PMI_JOBID",
                                            NULL};

    for (const char *const *name = variables; *name; name++) {
        struct span job = span_tidy(span_of(getenv(*name)));

        /* That is torchrun's id where it is given none. */
        if (job.size > 0 && job.size <= TAG_VALUE_MAX && !span_equals(job, "none"))
            return job;
    }
    return span_of(NULL);
}
