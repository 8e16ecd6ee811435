#include "daemon/store/marks.h"

#include "protocol/base/memory.h"

#include <utlist.h>

bool marks_enlist(struct mark **marks, struct mark *mark, struct caller caller)
{
    const struct mark *other;
    size_t count = 0;

    mark->caller = caller;
    if (mark->prev)
        return true;
    DL_FOREACH (*marks, other)
        count += other->caller.uid == caller.uid;
    if (count >= MARKS_OF_USER_MOST)
        return false;
    DL_APPEND(*marks, mark);
    return true;
}

void marks_remove(struct mark **marks, struct mark *mark)
{
    if (mark->prev)
        DL_DELETE(*marks, mark);
}

bool marks_divide(const struct mark *marks, uint32_t uid, struct slice *const *pair)
{
    const struct mark *mark;

    DL_FOREACH (marks, mark) {
        for (size_t i = 0; caller_reaches(mark->caller, uid) && i < COUNT_OF(mark->times); i++) {
            if (pair[0]->end <= mark->times[i] && mark->times[i] <= pair[1]->start)
                return true;
        }
    }
    return false;
}
