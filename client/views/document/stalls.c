#include "client/views/document/stalls.h"

#include "protocol/base/memory.h"

#include <string.h>

static const struct {
    const char *reason;
    const char *advice;
} stalls[] = {
    {"barrier", "Warps wait at a barrier for the rest of their block. Even out the work before it, "
                "synchronize less often, or use smaller blocks."},
    {"branch_resolving", "Warps wait to learn where a branch leads. Unroll short loops, and turn "
                         "small branches into selects."},
    {"dispatch_stall", "An instruction is ready but the dispatcher holds it back, often over "
                       "register ports. It comes with dense arithmetic; only fewer instructions "
                       "help."},
    {"drain", "Finished warps wait for their last stores to land. Coalesce the final stores, or "
              "give each thread more work."},
    {"gmma", "Warps wait for a warpgroup matrix multiply to finish, as is normal in a good GEMM. "
             "Keep several in flight, and overlap other work with them."},
    {"imc_miss", "A constant or a kernel argument was not in the constant cache, as at the start "
                 "of every launch. Use fewer, longer launches and less constant data."},
    {"lg_throttle", "The queue for global and local memory instructions is full. Use fewer, wider "
                    "accesses such as float4, and check for register spills."},
    {"long_scoreboard",
     "Warps wait for data from global or local memory; the load is on this line or an earlier one. "
     "Let neighbouring threads read neighbouring addresses, reuse data from shared memory, or "
     "load further ahead."},
    {"math_pipe_throttle", "The arithmetic unit that the instruction needs is saturated. Do less "
                           "of that kind of arithmetic, lower its precision, or move it to the "
                           "tensor cores."},
    {"membar", "Warps wait at a memory fence for their earlier writes. Fence less often, or in a "
               "narrower scope."},
    {"mio_throttle", "The queue for shared memory, shuffles and special functions such as sin and "
                     "exp is full. Use fewer of them, and wider shared memory accesses."},
    {"misc", "The hardware gives no reason. It is rarely large; go by the other reasons on the "
             "same lines."},
    {"no_instructions", "Warps wait for their next instruction to be fetched. Unroll and inline "
                        "less so that the hot loop fits the cache; in a tiny kernel, give each "
                        "launch more work."},
    {"not_selected", "Warps are ready, but the scheduler issued another. There are warps enough, "
                     "so only fewer instructions make it faster."},
    {"selected", "No stall: the warp issued an instruction. Only fewer instructions make this "
                 "part faster."},
    {"short_scoreboard", "Warps wait for a result from shared memory, a shuffle or a special "
                         "function. Remove bank conflicts, keep reused values in registers, or put "
                         "independent work before the use."},
    {"sleeping", "Warps sleep or yield, as in __nanosleep or a wait on an asynchronous barrier. "
                 "Speed up what they wait for, or shorten the sleep."},
    {"tex_throttle", "The queue for texture and surface instructions is full. Fetch fewer, wider "
                     "texels, or use plain loads where no filtering is needed."},
    {"wait", "Warps sit out the fixed latency of the instruction before. Interleave independent "
             "calculations, or run more warps."},
    {"warpgroup_arrive", "Warps wait for the rest of their warpgroup around a matrix multiply. "
                         "Give its four warps equal work, and issue more multiplies per wait."},
};

const char *stall_advice(const char *reason)
{
    for (size_t i = 0; i < COUNT_OF(stalls); i++) {
        if (!strcmp(reason, stalls[i].reason))
            return stalls[i].advice;
    }
    return "This release does not know the reason. Look it up among the warp stall reasons in "
           "NVIDIA's Nsight Compute manual.";
}
